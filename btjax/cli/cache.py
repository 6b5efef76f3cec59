"""Keeping compiled programs between runs. A cache that fails costs time, and nothing else."""

import contextlib
import functools
import os
import warnings
from pathlib import Path
from typing import Any

import jax
import platformdirs

from btjax.batching.traces import Shelf, keeping_traces
from btjax.io.export.writing import drafting


def keep_compilations() -> contextlib.AbstractContextManager[None]:
    """Most of a small audit is tracing and compiling, so keep both in the user's cache folder."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):
            folder = platformdirs.user_cache_dir("btjax", ensure_exists=True)
            jax.config.update("jax_compilation_cache_dir", folder)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    with contextlib.suppress(ImportError, AttributeError):  # JAX has no public way to do this.
        _replace_entries()
    folder = jax.config.values["jax_compilation_cache_dir"]
    local = folder and "://" not in folder and jax.config.values["jax_enable_compilation_cache"]
    return keeping_traces(Shelf(Path(folder), _write) if local else None)


def _write(path: Path, entry: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft:
        draft.write_bytes(entry)


@functools.cache
def _replace_entries() -> None:
    """JAX stores a program only if it could not load it, so an entry in its way is damaged.

    Left to itself JAX keeps that entry for ever, and writes new ones in place, where a stop would
    cut them off.
    """
    from jax._src.lru_cache import LRUCache

    put_in_place = LRUCache.put

    def put(self: Any, key: str, value: bytes) -> None:
        entry = self.path / f"{key}-cache"
        entry.unlink(missing_ok=True)
        if self.eviction_enabled or "://" in str(entry):  # JAX keeps the books of such a cache.
            return put_in_place(self, key, value)
        _write(Path(entry), value)

    LRUCache.put = put
