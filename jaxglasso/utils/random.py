"""Random number generators that depend only on a seed and a key."""

import sys
from typing import Any

import numpy as np

from jaxglasso.utils.validation import validate_integer


def create_generator(seed: int, *key: int) -> np.random.Generator:
    """Return the generator of the independent stream that `key` identifies."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def convert_seed(seed: Any) -> int:
    """Return the integer seed of an integer or a JAX PRNG key. `jax.random.key(k)` gives k."""
    jax = sys.modules.get("jax")  # without JAX there are no keys, and it stays unimported
    if jax and isinstance(seed, jax.Array):
        is_typed_key = jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key)
        seed = np.asarray(jax.random.key_data(seed) if is_typed_key else seed)
    if isinstance(seed, np.ndarray):
        if seed.dtype == np.uint32 and seed.shape in ((2,), (4,)):
            return int.from_bytes(seed.astype(">u4").tobytes())
        seed = seed[()]
    return validate_integer(seed, "seed", minimum=0)
