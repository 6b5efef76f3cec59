"""What every command shares: progress, errors, input, output and JAX's settings."""

import contextlib
import gc
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import platformdirs
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from btjax.batching import runner
from btjax.errors import InputError
from btjax.io.files import locate
from btjax.io.writing import check_format, check_target
from btjax.report.text import printable


@contextlib.contextmanager
def working() -> Iterator[runner.Progress]:
    """Shows progress if standard error is a terminal, and turns bad input into status 2."""
    _keep_compilations()
    _use_all_cores()
    gc.set_threshold(200_000)  # Tracing and naming make many objects, and few cycles.
    gc.freeze()
    console = Console(stderr=True)
    quiet = not console.is_terminal
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    try:
        with Progress(*columns, console=console, transient=True, disable=quiet) as bar:
            task = bar.add_task("Reading", total=None)

            def advance(name: str, done: int, total: int) -> None:
                label = name if done else f"{name} (compiling)"
                # A bar that reaches its total stops its clock, and another task may follow.
                bar.update(task, description=label, completed=done, total=total + 1)

            yield advance
    except InputError as error:
        typer.echo(f"Error: {printable(str(error))}", err=True)
        raise typer.Exit(2) from None


@contextlib.contextmanager
def inputs(
    files: list[str], *targets: Path | None, page: Path | None = None, scores: str | None = None
) -> Iterator[list[Path]]:
    """The files to read, with standard input saved. Bad targets are refused before any work."""
    with tempfile.TemporaryDirectory() as scratch:
        found = locate(files, Path(scratch))
        read = [*found, *[Path(scores or "")] * bool(scores)]
        paths = [check_target(target, read).resolve() for target in (*targets, page) if target]
        if len(set(paths)) < len(paths):
            raise InputError("Two outputs have the same path. Give each its own.")
        for path in filter(None, targets):
            check_format(path)
        yield found


def show(result: Any, render: Callable[[Any, str, int], str], title: str, as_json: bool) -> None:
    """Prints a result, as JSON or as text that fits the terminal."""
    if as_json:
        typer.echo(json.dumps(result.to_dict(), allow_nan=False))
    else:
        text = render(result, title, min(max(shutil.get_terminal_size().columns, 60), 100))
        typer.echo(text.encode(sys.stdout.encoding, "backslashreplace"))


def title_of(files: list[Path]) -> str:
    """What a report calls its input."""
    return files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1)


def _use_all_cores() -> None:
    """JAX sees one CPU device unless told otherwise, and prompts are shared among devices."""
    unset = jax.config.values["jax_num_cpu_devices"] < 0
    if unset and "device_count" not in os.getenv("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):  # Called from a program that has started JAX.
            cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
            jax.config.update("jax_num_cpu_devices", min(cores or 1, 8))


def _keep_compilations() -> None:
    """Most of a small audit is compilation, so keep that in the user's cache folder."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):
            folder = platformdirs.user_cache_dir("btjax", ensure_exists=True)
            jax.config.update("jax_compilation_cache_dir", folder)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
