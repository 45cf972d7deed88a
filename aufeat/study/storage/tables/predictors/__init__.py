"""Tables of models and stored scores."""
