"""Keeping compiled programs between runs. A cache that fails costs time, and nothing else."""

import contextlib
import functools
import glob
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import platformdirs

from btjax.batching.traces import Shelf, keeping_traces
from btjax.io.export.writing import drafting

_UNREADABLE = "Error reading persistent compilation cache entry for '(.+?)'"


def keep_compilations() -> contextlib.AbstractContextManager[None]:
    """Most of a small audit is tracing and compiling, so keep both in the user's cache folder."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):
            folder = platformdirs.user_cache_dir("btjax", ensure_exists=True)
            jax.config.update("jax_compilation_cache_dir", folder)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    folder = jax.config.values["jax_compilation_cache_dir"]
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")
    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = functools.partial(_remove_or_show, folder, warnings.showwarning)
    local = folder and "://" not in folder and jax.config.values["jax_enable_compilation_cache"]
    return keeping_traces(Shelf(Path(folder), _write) if local else None)


def _remove_or_show(folder: str, show: Callable[..., None], warning: Any, *details: Any) -> None:
    """JAX would keep a damaged entry for ever. Once that is gone, it stores the program anew.

    The warning names only the function, so the entries for its other shapes go too.
    """
    if not (unreadable := re.match(_UNREADABLE, str(warning))):
        return show(warning, *details)
    with contextlib.suppress(OSError):
        for entry in Path(folder).glob(f"{glob.escape(unreadable[1])}-*-cache"):
            entry.unlink(missing_ok=True)


def _write(path: Path, entry: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft:
        draft.write_bytes(entry)
