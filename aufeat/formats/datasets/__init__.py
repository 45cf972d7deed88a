"""Directory layouts of public data sets, which hold both labels and media."""
