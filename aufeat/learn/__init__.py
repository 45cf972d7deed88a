"""The linear model, the model file format, and the fitting and evaluation of models."""
