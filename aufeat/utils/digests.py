"""Short digests for cache keys."""

import hashlib

DIGEST_LENGTH = 20


def compute_digest(*values: object) -> str:
    """Return a hexadecimal digest of `values`, whose `repr` must be complete and the same in every process."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:DIGEST_LENGTH]
