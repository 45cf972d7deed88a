"""Typed queries and row codecs. Each table is written by exactly one module, which any other may join to.

These modules only read and write: the rules belong to the packages above. A writing function joins the caller's
transaction, or else commits by itself. Stored column names and JSON keys appear nowhere else.
"""
