"""Writing a file: whole or not at all, never over the input, and with its text inert."""

import contextlib
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from btjax.errors import InputError
from btjax.io.database import Database
from btjax.io.sql import FORMULA, SIGNED_NUMBER, identifier, literal

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
}
_PAGES = ".html", ".htm"

_drafts: set[Path] = set()  # The folders of those that are being written.


def check_target(target: str | os.PathLike, inputs: Sequence[Path]) -> Path:
    """Refuses a path that could not, or should not, be written."""
    path = Path(os.path.expanduser(target))
    try:
        objection = _objection(path, inputs)
    except (OSError, ValueError) as error:  # Such as a name that is too long, or a loop of links.
        objection = f"{_cause(error)}. Choose another path"
    if objection:
        raise InputError(f"Cannot write {str(path)!r}: {objection}.")
    return path


def check_page(path: str | os.PathLike) -> None:
    """A report takes the place of nothing but a page."""
    if Path(path).suffix.lower() not in _PAGES:
        raise InputError(f"The report is a page, so {str(path)!r} must end in .html or .htm.")


def check_format(path: Path) -> str:
    """DuckDB's options for the format that a path's ending names."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{str(path)!r} must end in one of {', '.join(_FORMATS)}.")
    return _FORMATS[path.suffix.lower()]


def write_table(db: Database, table: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Writes the whole file or, if that fails, leaves what was there."""
    options = check_format(path)
    if "csv" in options:
        table = table.select(", ".join(map(_inert, table.columns, map(str, table.types))))
    db.register("written", table)
    with drafting(path) as draft:
        db.execute(f"COPY written TO {literal(str(draft))} ({options})")


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A private place to write, which then becomes `path`, or what that links to, in one step."""
    file = Path(os.path.realpath(path))
    folder = file.parent / f".btjax{secrets.token_hex(8)}"
    try:
        with writing(path):
            _drafts.add(folder)  # Before it exists, so that no stop can miss it.
            folder.mkdir(0o700)
            yield (draft := folder / "draft")
            if file.exists():
                _copy_access(file, draft)
            draft.replace(file)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _drafts.discard(folder)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the ways in which that can fail into one message."""
    try:
        yield
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"Cannot write {str(path)!r}: {_cause(error)}.") from None


def discard_drafts() -> None:
    """For a process that is about to exit in the middle of `drafting`."""
    for folder in _drafts.copy():
        shutil.rmtree(folder, ignore_errors=True)


def _objection(path: Path, inputs: Sequence[Path]) -> str | None:
    file = Path(os.path.realpath(path))
    if file.is_dir() or not file.parent.is_dir():
        return "give a file in a folder that exists"
    with contextlib.suppress(FileNotFoundError):
        mode = path.stat().st_mode
        if any(each.exists() and path.samefile(each) for each in inputs):
            return "it is the input, which is never overwritten. Choose another"
        if not stat.S_ISREG(mode):
            return "it is a pipe or a device. Give a regular file"
        if not (mode & 0o222 and os.access(file, os.W_OK)):  # The superuser has access to all.
            return "it is read-only. Choose another"
    endings = {path.suffix.lower(), file.suffix.lower()}
    if len(endings) > 1 and endings != set(_PAGES):
        return f"it is a link to {str(file)!r}, which is another kind of file. Choose another"
    if not os.access(file.parent, os.W_OK):
        return "its folder is read-only. Choose another"
    return None


def _copy_access(old: Path, new: Path) -> None:
    """The mode and any access list; and the group and the owner, as far as this user may."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    shutil.copystat(old, new)
    new.touch()  # The times came along.


def _cause(error: Exception) -> str:
    """Without the name of the draft, which the user never chose."""
    return getattr(error, "strerror", None) or str(error).rpartition('": ')[2].rstrip(".")


def _inert(column: str, kind: str) -> str:
    """A column with an apostrophe before what a spreadsheet would take for a formula."""
    cell = identifier(column)
    if kind == "VARCHAR" or kind.startswith(("ENUM", "JSON")):
        text = f"{cell}::VARCHAR"
        starts = f"regexp_matches({text}, {literal('^' + FORMULA)})"
        runs = f"{starts} AND NOT regexp_full_match({text}, '{SIGNED_NUMBER}')"
        cell = f"if({runs}, '''' || {text}, {text})"
    risky = column.lstrip("' \t\r\n").startswith(tuple("=+-@"))
    return f"{cell} AS {identifier(chr(39) * risky + column)}"
