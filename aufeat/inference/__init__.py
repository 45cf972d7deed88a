"""Predictors, which turn a face's stored track into per-frame predictions, for the app, the CLI and the API."""
