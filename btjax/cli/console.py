"""What every command shares: progress, errors, input, and output."""

import contextlib
import functools
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from btjax.batching import runner
from btjax.cli.cache import keep_compilations
from btjax.cli.stopping import on_stop
from btjax.errors import InputError
from btjax.io.export.replacing import check_output
from btjax.io.export.writing import check_target, discard_drafts
from btjax.io.sources.files import locate
from btjax.report.progress import progress_bar
from btjax.report.text import labelled, printable
from btjax.results.audit import Audit
from btjax.table.origin import Origin


@contextlib.contextmanager
def working() -> Iterator[runner.Progress]:
    """Shows progress if standard error is a terminal, and turns bad input into status 2."""
    console = Console(stderr=True)
    try:
        with (
            keep_compilations(),
            on_stop(lambda: _erase_bar(console)),
            on_stop(discard_drafts),
            progress_bar(console) as advance,
        ):
            yield advance
    except InputError as error:
        typer.echo(f"Error: {printable(str(error))}", err=True)
        raise typer.Exit(2) from None


@dataclass(frozen=True)
class Outputs:
    """The files that a command is to write: its tables and its page, by their kinds."""

    paths: dict[str, Path | None]
    overwrite: bool

    def check(self, origin: Origin | None = None) -> None:
        """Refuses all that can be, with or without what the source was found to hold."""
        given = ((kind, path) for kind, path in self.paths.items() if path)
        paths = [check_output(path, kind, self.overwrite, origin) for kind, path in given]
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("Two outputs have the same path. Give each its own.")


@contextlib.contextmanager
def inputs(files: list[str], outputs: Outputs) -> Iterator[list[Path]]:
    """The files to read, with standard input saved. Bad outputs are refused before any work."""
    replace(outputs, overwrite=True).check()  # To replace an input, --overwrite is no advice.
    with tempfile.TemporaryDirectory() as scratch:
        found = locate(files, Path(scratch))
        for path in filter(None, outputs.paths.values()):
            check_target(path, found)
        outputs.check()
        yield found


def show(
    result: Any, render: Callable[[Any, str, int], str], title: str, as_json: bool, wrote: str = ""
) -> None:
    """Prints a result, as JSON or as text that fits the terminal."""
    if as_json:
        whole = result._lazy_dict() if isinstance(result, Audit) else result.to_dict()
        for piece in itertools.chain(_json_pieces(whole), "\n"):
            typer.echo(piece, nl=False)
    else:
        width = min(max(shutil.get_terminal_size().columns, 60), 100)
        typer.echo("\n".join([render(result, title, width), *labelled([("Wrote", wrote)], width)]))


def written(**targets: Path | None) -> dict[str, str]:
    """The paths that were given, by what each holds."""
    return {name: str(path) for name, path in targets.items() if path}


def write_page(result: Any, path: Path | None, overwrite: bool, progress: runner.Progress) -> None:
    """That of `--report`, if it was given."""
    if path:
        progress("Writing the page", 1, 2)
        from btjax.report.page import write_report  # Only this needs Jinja2 and matplotlib.

        write_report(result, path, overwrite=overwrite)


def _json_pieces(value: Any) -> Iterator[str]:
    """What `json.dumps` gives. One long call of that would keep the watch for signals waiting."""
    dumps = functools.partial(json.dumps, allow_nan=False, check_circular=False)
    if isinstance(value, dict) and value:
        for i, (name, each) in enumerate(value.items()):
            yield f"{', ' if i else '{'}{dumps(str(name))}: "
            yield from _json_pieces(each)
        yield "}"
    elif isinstance(value, list | Iterator):
        entries, separator = iter(value), ""
        yield "["
        while batch := list(itertools.islice(entries, 1000)):
            yield separator + dumps(batch)[1:-1]
            separator = ", "
        yield "]"
    else:
        yield dumps(value)


def _erase_bar(console: Console) -> None:
    """Clears the line and shows the cursor. rich would wait for a lock of the main thread's."""
    if console.is_interactive and not console.legacy_windows:
        os.write(console.file.fileno(), b"\r\x1b[2K\x1b[?25h")
