"""Where `map_prompts` puts its prompts, so that a few programs serve any number of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jaxtyping import PyTree

from btjax.numerics import AnyArray

# A chunk holds about this many input elements: enough to fill a CPU's cache, or an accelerator.
_CPU_CHUNK = 2**14
_ACCELERATOR_CHUNK = 2**24
_LANES = 128  # Up to eight times as many are worth it, to have so many prompts side by side.


class Layout(NamedTuple):
    """Each of the `shards` has `room` for a power of two of chunks, and fills an equal `share`.

    Copies of real prompts fill the rest. Less than a chunk has room for a power of two of prompts.
    """

    prompts: int
    size: int  # Of a chunk.
    shards: int
    share: int
    room: int

    @classmethod
    def of(cls, prompts: PyTree, size: int | None, devices: int) -> "Layout":
        """For arrays with the prompts first. The size of a chunk does not follow their number."""
        leaves = jax.tree.leaves(prompts)
        count, elements = len(leaves[0]), sum(int(np.prod(x.shape[1:])) for x in leaves)
        most = _CPU_CHUNK if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK
        fitting = most / max(elements, 1)
        wanted = int(max(fitting, min(8 * fitting, _LANES), 8))
        size = size or 1 << (wanted.bit_length() - 1)
        if count <= size:
            room = count and min(_power_of_two(count), size)
            return cls(count, size, 1, room, room)
        rounds = -(-count // (size * devices))
        return cls(count, size, devices, rounds * size, _power_of_two(rounds) * size)

    @property
    def rounds(self) -> np.int32:
        """How many chunks a shard has to work on."""
        return np.int32(self.share // self.size)

    def pad(self, x: AnyArray) -> AnyArray:
        """From an entry for each prompt to one for each place."""
        if self.prompts == self.shards * self.room:
            # Devices read their shares of a NumPy array in place, and copy those of a JAX array.
            return x if self.shards == 1 or _weak(x) else _rearranged(lambda x: x, x)
        source = self.share * np.arange(self.shards)[:, None] + np.arange(self.room)

        def spread(x: AnyArray) -> AnyArray:
            return x.take(source.ravel(), axis=0, mode="clip")

        return spread(x) if _weak(x) else _rearranged(spread, x)

    def trim(self, x: AnyArray) -> AnyArray:
        """The inverse of `pad`."""
        if self.prompts == self.shards * self.room:
            return x

        def real(x: AnyArray) -> AnyArray:
            shares = x.reshape(self.shards, self.room, *x.shape[1:])[:, : self.share]
            return shares.reshape(self.shards * self.share, *x.shape[1:])[: self.prompts]

        found = _rearranged(real, x)
        return jax.device_put(found) if isinstance(found, np.ndarray) else found


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _weak(x: AnyArray) -> bool:
    """NumPy would lose a weak type, on which the types of the results may rest."""
    return getattr(x, "weak_type", False)


def _rearranged(move: Callable[[Any], Any], x: AnyArray) -> AnyArray:
    """By NumPy if `x` is in the host's memory, since JAX would compile even this for each shape."""
    if jnp.issubdtype(x.dtype, jax.dtypes.prng_key):
        data = _rearranged(move, jax.random.key_data(x))
        return jax.random.wrap_key_data(data, impl=jax.random.key_impl(x))
    if isinstance(x, np.ndarray):
        return move(x)
    everywhere = not isinstance(x, Tracer) and x.sharding.device_set == set(jax.devices())
    if isinstance(x, Tracer) or jax.default_backend() != "cpu" or (x.committed and not everywhere):
        return move(x)
    return move(np.asarray(x))
