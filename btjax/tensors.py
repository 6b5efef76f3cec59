"""torch's tensors as arguments, without importing torch."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_tensors(fn: Function) -> Function:
    """Hands a public function NumPy arrays in place of any tensors, at any depth in its arguments.

    It goes outside `jit`, which refuses tensors, and keeps the methods that `jit` adds.
    """

    @functools.wraps(fn, updated=())
    def converting(*args: Any, **kwargs: Any) -> Any:
        # Whoever holds a tensor has imported torch.
        if tensor := getattr(sys.modules.get("torch"), "Tensor", None):
            args = tuple(_converted(x, tensor) for x in args)
            kwargs = {name: _converted(x, tensor) for name, x in kwargs.items()}
        return fn(*args, **kwargs)

    compiled = isinstance(fn, jax.stages.Wrapped)
    return cast(Function, _Compiled(converting, fn) if compiled else converting)


def _of_jit(name: str) -> property:
    return property(lambda self: takes_tensors(getattr(self.__wrapped__, name)))


class _Compiled:
    """Holds the methods of `jit` on its class.

    `vmap` and `jit` copy a function's own attributes, so `jit(vmap(f)).lower` would lower `f`.
    """

    __slots__ = "__dict__", "__weakref__", "_call"
    lower, trace = _of_jit("lower"), _of_jit("trace")
    eval_shape, clear_cache = _of_jit("eval_shape"), _of_jit("clear_cache")

    def __init__(self, call: Callable[..., Any], compiled: Callable[..., Any]) -> None:
        self._call = call
        functools.update_wrapper(self, compiled, updated=())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __get__(self, *owner: Any) -> Any:
        """As a function has this, `help` and `inspect` take it for one."""
        return self if owner[0] is None else functools.partial(self, owner[0])

    def __reduce__(self) -> str:
        return self.__dict__["__qualname__"]


def _converted(tree: Any, tensor: type) -> Any:
    """An argument that holds no tensor stays the same object."""
    leaves = jax.tree.leaves(tree)
    if not any(issubclass(kind, tensor) for kind in set(map(type, leaves))):
        return tree
    return jax.tree.map(lambda x: _as_numpy(x) if isinstance(x, tensor) else x, tree)


def _as_numpy(tensor: Any) -> Any:
    """Detached and on the host. One with no axes becomes a scalar, which can be a static size."""
    dense = tensor.detach().to_dense()
    if dense.is_floating_point() and dense.element_size() < 4:  # torch cannot export bfloat16.
        dtype = getattr(jnp, str(dense.dtype).removeprefix("torch."))
        return dense.float().numpy(force=True).astype(dtype)[()]
    return dense.numpy(force=True)[()]
