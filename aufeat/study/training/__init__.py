"""Retraining on a study's labels: the labelled dataset, training, evaluation and the review queue."""
