"""The decorator that jaxtyping's import hook puts on every function of btjax under test.

It checks the axes of each array that has a jaxtyping annotation, also inside a tuple, and that
axes of one name agree within a call. It checks the dtype too, unless the annotation is
`ArrayLike`, which is converted on entry. Lists and other values are left to pyright.

It stands in for `jaxtyped`, which wraps functions that have no shapes too, and checks each
argument twice. That would take a sixth of the simulations' time.
"""

import dataclasses
import functools
import inspect
import typing
from types import UnionType

import jaxtyping

_jaxtyped = jaxtyping.jaxtyped


def install(package):
    def jaxtyped(*args, **kwargs):
        return _jaxtyped(*args, **kwargs) if args else check

    jaxtyping.jaxtyped = jaxtyped
    jaxtyping.install_import_hook(package, None)


def check(fn):
    if inspect.isclass(fn):
        if dataclasses.is_dataclass(fn):
            fn.__init__ = check(fn.__init__)
        return fn
    tests = {name: test for name, hint in fn.__annotations__.items() if (test := _test_for(hint))}
    if not tests:
        return fn
    signature = inspect.signature(fn)

    def require(name, value):
        if name in tests and not tests[name](value):
            shape = fn.__annotations__[name]
            raise jaxtyping.TypeCheckError(f"{fn.__qualname__}: {name} is not {shape}: {value!r}")

    @functools.wraps(fn)
    def checked(*args, **kwargs):
        with _jaxtyped("context"):
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                starred = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
                for each in value if starred else [value]:
                    require(name, each)
            require("return", result := fn(*args, **kwargs))
        return result

    return checked


def _test_for(hint):
    """A predicate on values, or None if the annotation says nothing of shapes."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is tuple:
        tests = [_test_for(part) for part in parts]
        if ... in parts or not any(tests):
            return None
        return lambda values: all(t(x) for t, x in zip(tests, values, strict=True) if t)
    options = parts if origin in (typing.Union, UnionType) else [hint]
    arrays = [x for x in options if isinstance(x, type) and issubclass(x, jaxtyping.AbstractArray)]
    if not arrays:
        return None
    dtype = arrays[0].dtype if len(arrays) == 1 else jaxtyping.Shaped
    kind = dtype[typing.Any, arrays[0].dim_str]
    return lambda value: not hasattr(value, "shape") or isinstance(value, kind)
