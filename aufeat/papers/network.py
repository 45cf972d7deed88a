"""The colour paper's multilayer perceptron: blocks of a dense layer, batch normalization and ReLU.

Training uses JAX, and inference uses only NumPy.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from aufeat.papers.heads import ClassifierHead, Layers, apply_layers

# By layer count. Five layers are the paper's Table 1, and ten repeat its last width.
LAYER_WIDTHS = {5: (1056, 528, 132, 64, 64), 10: (1056, 528, 132, 64, 64, 64, 64, 64, 64, 64)}
BATCH_SIZE = 128
MOMENTUM = 0.9
NORMALIZATION_EPSILON = 1e-5

_Block = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A dense layer's weight matrix, and the gain and shift of its batch normalization."""


class BatchNormNetwork(ClassifierMixin, BaseEstimator):
    """A perceptron trained by SGD with momentum. Oversampling and class weights each correct half of the imbalance."""

    def __init__(
        self,
        layer_count: int = 5,
        step_count: int = 120,
        learning_rate: float = 0.05,
        weight_decay: float = 1e-3,
        random_state: int = 0,
    ) -> None:
        self.layer_count = layer_count
        self.step_count = step_count
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Train for `step_count` batches, with a learning rate that decays linearly to 0."""
        rng = np.random.default_rng(self.random_state)
        X = np.asarray(X, np.float32)
        self.classes_, targets, class_counts = np.unique(y, return_inverse=True, return_counts=True)
        sample_weights = (class_counts**-0.5)[targets].astype(np.float32)
        widths = [X.shape[1], *LAYER_WIDTHS[self.layer_count]]
        blocks = [_initialize_block(rng, input_count, output_count) for input_count, output_count in pairwise(widths)]
        # Two outputs with a softmax are equivalent to the paper's one output with a sigmoid.
        output_weights = np.zeros((widths[-1], len(class_counts)), np.float32)
        parameters: Any = blocks, output_weights, np.zeros(len(class_counts), np.float32)

        map_tree, apply_step = _compile_training_step()
        velocity = map_tree(np.zeros_like, parameters)
        sampling_probabilities = sample_weights.astype(float) / sample_weights.sum(dtype=float)
        batches = rng.choice(len(X), (self.step_count, BATCH_SIZE), p=sampling_probabilities)
        for step_index, batch in enumerate(batches):
            learning_rate = self.learning_rate * (1 - step_index / self.step_count)
            parameters, velocity = apply_step(
                parameters, velocity, X[batch], targets[batch], sample_weights[batch], learning_rate, self.weight_decay
            )

        blocks, output_weights, output_bias = map_tree(np.asarray, parameters)
        self.hidden_layers_ = _fold_normalization(blocks, X, sample_weights)
        self.output_layer_ = output_weights, output_bias
        return self

    def build_head(self) -> ClassifierHead:
        """Return an equivalent head.

        Its hidden weights are float16, since a model has two networks of millions of weights for each AU.
        """
        output_weights, output_bias = self.output_layer_
        if len(self.classes_) == 2:
            output_weights = np.diff(output_weights)
            output_bias = np.diff(output_bias)
        layers = [(weights.astype(np.float16), bias.astype(np.float32)) for weights, bias in self.hidden_layers_]
        return ClassifierHead([*layers, (output_weights, output_bias)], self.classes_, False)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._compute_logits(X), axis=1)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        logits = self._compute_logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self._compute_logits(X).argmax(1)]

    def _compute_logits(self, X: np.ndarray) -> np.ndarray:
        return apply_layers([*self.hidden_layers_, self.output_layer_], X)


def _initialize_block(rng: np.random.Generator, input_count: int, output_count: int) -> _Block:
    weights = rng.standard_normal((input_count, output_count), np.float32) * np.float32(input_count**-0.5)
    return weights, np.ones(output_count, np.float32), np.zeros(output_count, np.float32)


def _fold_normalization(blocks: list[_Block], X: np.ndarray, sample_weights: np.ndarray) -> Layers:
    """Merge each block's normalization into its dense layer, using the statistics of `X` as training sampled it."""
    layers = []
    for weights, gain, shift in blocks:
        activations = X @ weights
        mean = np.average(activations, 0, sample_weights)
        variance = np.average(np.square(activations - mean), 0, sample_weights)
        scale = gain / np.sqrt(variance + NORMALIZATION_EPSILON)
        bias = shift - mean * scale
        layers.append((weights * scale, bias))
        X = np.maximum(activations * scale + bias, 0)
    return layers


@cache
def _compile_training_step() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return `jax.tree.map`, and a compiled function that applies one SGD step."""
    import jax  # It takes seconds to import, and only training needs it.

    def compute_loss(parameters: Any, X: Any, targets: Any, sample_weights: Any) -> Any:
        blocks, output_weights, output_bias = parameters
        for weights, gain, shift in blocks:
            X = jax.nn.relu(jax.nn.standardize(X @ weights, axis=0, epsilon=NORMALIZATION_EPSILON) * gain + shift)
        log_likelihoods = jax.nn.log_softmax(X @ output_weights + output_bias)[np.arange(BATCH_SIZE), targets]
        return -(sample_weights @ log_likelihoods) / sample_weights.sum()

    def apply_step(
        parameters: Any, velocity: Any, X: Any, targets: Any, sample_weights: Any, learning_rate: float, decay: float
    ) -> Any:
        gradients = jax.grad(compute_loss)(parameters, X, targets, sample_weights)
        velocity = jax.tree.map(lambda v, g, w: MOMENTUM * v + g + decay * w, velocity, gradients, parameters)
        return jax.tree.map(lambda w, v: w - learning_rate * v, parameters, velocity), velocity

    return jax.tree.map, jax.jit(apply_step, donate_argnums=(0, 1))
