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
    starred = {name for name, x in signature.parameters.items() if x.kind is x.VAR_POSITIONAL}
    passed = set()

    def require(args, kwargs, *result):
        """The outcome depends only on the shapes and dtypes, so each case is checked once."""
        case = _outline(args), tuple(kwargs), _outline((*kwargs.values(), *result)), len(result)
        if case in passed:
            return
        values = signature.bind(*args, **kwargs).arguments
        if result:
            (values["return"],) = result
        with _jaxtyped("context"):
            for name in filter(tests.__contains__, values):
                for value in values[name] if name in starred else [values[name]]:
                    if not tests[name](value):
                        problem = f"{name} is not {fn.__annotations__[name]}: {value!r}"
                        raise jaxtyping.TypeCheckError(f"{fn.__qualname__}: {problem}")
        passed.add(case)

    @functools.wraps(fn)
    def checked(*args, **kwargs):
        require(args, kwargs)
        require(args, kwargs, result := fn(*args, **kwargs))
        return result

    return checked


def _outline(value):
    if isinstance(value, tuple):
        return tuple(map(_outline, value))
    if hasattr(value, "shape"):
        return value.shape, getattr(value, "dtype", None)
    return None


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
