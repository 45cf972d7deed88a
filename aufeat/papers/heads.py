"""A trained classifier of the colour paper as plain arrays: affine layers with ReLU between them."""

from dataclasses import dataclass

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]
"""Each layer's weight matrix, of shape (inputs, outputs), and bias."""


def apply_layers(layers: Layers, X: np.ndarray) -> np.ndarray:
    """Return the last layer's outputs for `X`, with ReLU after every other layer."""
    *hidden_layers, (output_weights, output_bias) = layers
    for weights, bias in hidden_layers:
        X = np.maximum(X @ weights + bias, 0)
    return X @ output_weights + output_bias


@dataclass(frozen=True)
class ClassifierHead:
    """A classifier over `classes`. With two classes it has one output, which is positive for the second class."""

    layers: Layers
    classes: np.ndarray
    is_one_vs_one: bool
    """With more than two classes: one output for each pair, in libsvm's order, instead of one for each class."""

    @property
    def output_count(self) -> int:
        class_count = len(self.classes)
        if self.is_one_vs_one or class_count == 2:
            return class_count * (class_count - 1) // 2
        return class_count

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the class of each row of `X`."""
        scores = apply_layers(self.layers, X)
        class_count = len(self.classes)
        if class_count == 2:
            return self.classes[(scores[:, 0] > 0).astype(int)]
        if self.is_one_vs_one:
            pair_winners = np.where(scores > 0, *np.triu_indices(class_count, 1))
            scores = np.eye(class_count)[pair_winners].sum(1)
        return self.classes[scores.argmax(1)]
