"""Traced programs, kept on disk as StableHLO.

JAX's own cache finds a compiled program by its trace, so with that alone every process would
still spend seconds on tracing.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import equinox
import jax
import jaxlib
import optax

_SOURCE, _IMPORTED = Path(__file__).parents[1], time.time()


class Shelf(NamedTuple):
    """Where traces are kept, and how a file is written there whole or not at all."""

    folder: Path
    write: Callable[[Path, bytes], None]


_shelf: ContextVar[Shelf | None] = ContextVar("shelf", default=None)


@contextlib.contextmanager
def keeping_traces(shelf: Shelf | None) -> Iterator[None]:
    """Within this, `recalled` uses the shelf."""
    token = _shelf.set(shelf)
    try:
        yield
    finally:
        _shelf.reset(token)


def recalled(fn: Callable[..., Any], *args: Any) -> Callable[..., Any]:
    """`fn` for arguments like these: from the shelf if there is one, where a new trace is put."""
    shelf = _shelf.get()
    if shelf is None or jax.device_count() > 1 or _code() is None:
        return fn
    leaves, structure = jax.tree.flatten(args)
    path = shelf.folder / f"{_key(fn, structure, leaves)}-trace"
    try:
        exported, results = _unpack(path.read_bytes())
    except (OSError, ValueError):
        exported, results = _unpack(entry := _pack(fn, structure, leaves))
        with contextlib.suppress(OSError):
            shelf.write(path, entry)

    def program(*args: Any) -> Any:
        return results.unflatten(exported.call(*jax.tree.leaves(args)))

    return program


def _pack(fn: Callable[..., Any], structure: Any, leaves: list[Any]) -> bytes:
    """The trace and a dummy of its results, after their checksum."""
    results = []

    def flat(*leaves: Any) -> list[Any]:
        found, tree = jax.tree.flatten(fn(*structure.unflatten(leaves)))
        results.append(tree.unflatten([0] * len(found)))  # A structure itself may not unpickle.
        return found

    body = pickle.dumps((jax.export.export(jax.jit(flat))(*leaves).serialize(), *results))
    return hashlib.sha256(body).digest() + body


def _unpack(entry: bytes) -> tuple[jax.export.Exported, Any]:
    checksum, body = entry[:32], entry[32:]
    if hashlib.sha256(body).digest() != checksum:
        raise ValueError("The entry is damaged.")
    trace, results = pickle.loads(body)
    return jax.export.deserialize(trace), jax.tree.structure(results)


def _key(fn: Callable[..., Any], structure: Any, leaves: list[Any]) -> str:
    """A digest of all that a trace depends on."""
    settings = sorted(jax.config.values.items()), jax.default_backend()
    text = repr((_code(), settings, _identity(fn), leaves))
    return hashlib.sha256(text.encode() + pickle.dumps(structure)).hexdigest()


def _identity(value: Any) -> Any:
    """What is the same in every process: of a function, its name and what it closes over."""
    if not inspect.isfunction(value):
        return value
    fn = inspect.unwrap(value)
    captured = [_identity(cell.cell_contents) for cell in fn.__closure__ or ()]
    return fn.__module__, fn.__qualname__, captured


@functools.cache
def _code() -> str | None:
    """btjax's source, which changes without its version in a checkout; and what it traces into.

    None if the source on disk may not be the one that was imported.
    """
    digest = hashlib.sha256()
    try:
        for path in sorted(_SOURCE.rglob("*.py")):
            digest.update(path.read_bytes())
            if path.stat().st_ctime > _IMPORTED:
                return None
    except OSError:
        return None
    versions = [x.__version__ for x in (jax, jaxlib, equinox, optax)]
    return f"{digest.hexdigest()} {versions} {sys.version}"
