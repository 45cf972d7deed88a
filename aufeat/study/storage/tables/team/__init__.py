"""Tables of coders, their accounts, assignments and activity."""
