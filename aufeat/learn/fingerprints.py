"""Digests of model parameters, for cache keys."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from aufeat.utils.digests import DIGEST_LENGTH


def compute_array_fingerprint(*arrays: ArrayLike) -> str:
    """Return a hexadecimal digest of the shapes, dtypes and values of `arrays`."""
    digest = hashlib.sha1()
    for values in arrays:
        array = np.ascontiguousarray(values)
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:DIGEST_LENGTH]
