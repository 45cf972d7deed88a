"""Record types, table parsing and time conversion shared by all file formats."""
