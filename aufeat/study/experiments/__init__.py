"""Cross-validated experiments on AU recipes and clip classifiers, and the training of the colour paper's model."""
