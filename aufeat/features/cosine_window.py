"""The windowed cosine (Gabor) transform, with its window given in seconds.

A curve is treated as a step function of time and integrated exactly against each basis function, so the
coefficients do not depend on the frame rate. The window is centred, so that it does not lag, and the basis is
that of the DCT-II, which distinguishes an onset from an offset.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class CosineWindow:
    """A window of `duration_seconds` with `basis_count` cosine basis functions."""

    duration_seconds: float
    basis_count: int
    is_published_variant: bool = False
    """Selects the colour paper's transform: the window ends on the frame, and the basis is cos(2 pi z t)."""

    @property
    def centre_weights(self) -> np.ndarray:
        """The weights of the coefficients that give the curve's value at the window's centre, slightly smoothed."""
        order = np.arange(self.basis_count)
        taper = np.cos(np.pi / 2 * order / (self.basis_count + 1))
        return (np.where(order, np.sqrt(2), 1) * np.cos(np.pi / 2 * order).round() * taper).astype(np.float32)

    def transform(self, curves: np.ndarray, times: np.ndarray, frame_indices: np.ndarray) -> np.ndarray:
        """Return the coefficients of `curves`, of shape (frames, curves), in the window at each of `frame_indices`.

        The result has shape (len(frame_indices), basis_count, curves), and its first coefficient is the window's mean.
        A curve is constant before the first frame and after the last, so for an image the first coefficient is its
        value and the others are zero.
        """
        step_edges = np.concatenate([[-np.inf], (times[1:] + times[:-1]) / 2, [np.inf]])
        start_times = times[frame_indices] - self.duration_seconds / (1 if self.is_published_variant else 2)
        first_steps = np.searchsorted(step_edges, start_times, side="right") - 1
        step_count = (np.searchsorted(step_edges, start_times + self.duration_seconds) - first_steps).max(initial=1)
        step_indices = np.minimum(first_steps[:, None] + np.arange(step_count + 1), len(times))
        phase = np.clip((step_edges[step_indices] - start_times[:, None]) / self.duration_seconds, 0, 1)[:, None]
        order = np.arange(self.basis_count)[:, None] * (2 if self.is_published_variant else 1)
        # The integral of cos(pi z u) from 0 to u is u sinc(z u).
        integrals = np.where(order, np.sqrt(2), 1) * phase * np.sinc(order * phase)
        return np.diff(integrals).astype(np.float32) @ curves[np.minimum(step_indices[:, :-1], len(times) - 1)]
