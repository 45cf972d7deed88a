"""The people who code: their accounts, sessions, assignments, blinding and progress."""
