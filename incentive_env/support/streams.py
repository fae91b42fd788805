"""Where randomness comes from: generators named by purpose, and numbers looked up by position."""

import hashlib

import numpy as np

from incentive_env.support.arrays import Index
from incentive_env.support.kernels import lean_kernel


def generator(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """An independent generator for each (seed, purpose, index).

    The hash is one-way, so a policy cannot work back from its own generator to the one that drew the worlds.
    """
    digest = hashlib.sha256(f"{seed}/{purpose}/{index}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def new_key(rng: np.random.Generator) -> np.uint64:
    return np.uint64(rng.bit_generator.random_raw())


@lean_kernel
def bits_at(key: np.uint64, position: Index) -> np.uint64:
    """Output number `position` of the SplitMix64 stream that starts at `key`."""
    bits = key + (np.uint64(position) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@lean_kernel
def uniform_at(key: np.uint64, position: Index) -> float:
    """Uniform on the open interval (0, 1)."""
    return float((np.int64(bits_at(key, position) >> np.uint64(12)) + 0.5) * 2.0**-52)
