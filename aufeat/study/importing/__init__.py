"""Plan, apply and undo imports of labels, external scores and data sets; and add the demo study."""
