"""Tables of labels, their history and their imports."""
