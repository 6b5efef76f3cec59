"""Cheap random numbers for the inner loop of the exact test.

On a CPU, `jax.random` takes longer to make a move's two numbers than the move takes. So a JAX
key seeds a keyed integer hash of counters instead. Each number depends only on its counters,
never on an array's shape, which is why padding and batching change no draw.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float32, Int, PRNGKeyArray, UInt32

Seed = UInt32[Array, "2 ..."]


def as_seed(key: PRNGKeyArray) -> Seed:
    """64 bits from a JAX key."""
    return jax.random.bits(key, (2,), jnp.uint32)


def fold(seed: Seed, counter: Int[ArrayLike, "..."]) -> Seed:
    """An independent seed for each value of the counter, as `jax.random.fold_in` gives."""
    low = _mix(seed[0] ^ _mix(jnp.asarray(counter).astype(jnp.uint32) + seed[1]))
    return jnp.stack([low, _mix(low + seed[1] + jnp.uint32(0x9E3779B9))])


def uniform(seed: Seed, counter: Int[ArrayLike, "..."]) -> Float32[Array, "..."]:
    """A number strictly between 0 and 1 for each seed and counter."""
    bits = fold(seed, counter)[0] >> 9
    return (bits.astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def _mix(x: Array) -> Array:
    """The 32-bit finaliser of MurmurHash3, a bijection in which every bit affects every other."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
