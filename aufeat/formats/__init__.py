"""Readers and writers for other programs' files. `registry` lists them and describes how to add one."""
