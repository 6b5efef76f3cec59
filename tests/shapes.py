"""The checker with which jaxtyping's import hook wraps every function of btjax under test.

It checks the axes of each array that has a jaxtyping annotation, also inside a tuple, and that
axes of one name agree within a call. It checks the dtype too, unless the annotation is
`ArrayLike`, which is converted on entry. Lists and other values are left to pyright.
"""

import functools
import inspect
import typing
from types import UnionType

import jaxtyping


def check(fn):
    signature = inspect.signature(fn)
    tests = {name: _test_for(hint) for name, hint in fn.__annotations__.items()}
    tests = {name: test for name, test in tests.items() if test}
    if not tests:
        return fn

    def require(name, value):
        if name in tests and not tests[name](value):
            raise TypeError(f"{name} does not have the shape {fn.__annotations__[name]}")

    @functools.wraps(fn)
    def checked(*args, **kwargs):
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
