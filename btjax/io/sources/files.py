"""Finding the files of a source, and getting them into a form that DuckDB reads."""

import glob
import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from btjax.errors import InputError, quoted
from btjax.io.sources import preflib

_SUFFIXES = {
    "parquet": (".parquet", ".pq"),
    "xlsx": (".xlsx", ".xlsm"),
    "json": (".json", ".jsonl", ".ndjson"),
    "csv": (".csv", ".tsv"),
    "preflib": tuple(f".{name}" for name in preflib.FORMATS),
}
_STARTS = {"parquet": (b"PAR1",), "xlsx": (b"PK\x03\x04",), "json": (b"{", b"[")}


def is_paths(source: Any) -> bool:
    """Whether a source is a path or a list of them."""
    several = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(each, str | os.PathLike) for each in several)


def locate(source: str | os.PathLike | Sequence[str | os.PathLike], scratch: Path) -> list[Path]:
    """The files that paths and globs name, each once. `-` and other streams are saved first."""
    files: dict[Path, Path] = {}
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        path = os.path.expanduser(given)
        there = path == "-" or os.path.exists(path)
        found = [path] if there else sorted(glob.glob(path, recursive=True))
        if not found:
            raise InputError(f"There is no file {path!r}. Check the path.")
        for name in found:
            if name != "-" and os.path.isdir(name):
                raise InputError(f"{name!r} is a folder. Give a file, or a glob like *.csv.")
            if (real := (file := Path(name)).resolve()) in files:
                continue
            if name == "-" and sys.stdin is None:
                raise InputError("Standard input is closed. Give a file.")
            if name == "-" or not file.is_file():
                folder = Path(tempfile.mkdtemp(dir=scratch))  # Streams may share their names.
                file = folder / ("stdin" if name == "-" else file.name)
                with file.open("wb") as saved:
                    stream = sys.stdin.buffer if name == "-" else open(name, "rb")  # noqa: SIM115
                    shutil.copyfileobj(stream, saved)
            if file.stat().st_size == 0:
                raise InputError(f"{name!r} is empty. It needs one row for each comparison.")
            files[real] = file
    return list(files.values())


def prepare(file: Path, copy: Path, encoding: str | None) -> tuple[str, Path]:
    """A file's format, and where to read it. Text is copied as UTF-8 with one kind of line end."""
    with file.open("rb") as raw:
        opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
    with opener(file, "rb") as raw:
        start = raw.read(4)
    name = file.name.lower().removesuffix(".gz")
    by_name = (kind for kind, suffixes in _SUFFIXES.items() if name.endswith(suffixes))
    by_start = (kind for kind, starts in _STARTS.items() if start.startswith(starts))
    kind = next(by_name, None) or next(by_start, "csv")

    if kind in ("parquet", "xlsx"):
        if opener is open:
            return kind, file
        with opener(file, "rb") as packed, copy.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return kind, copy
    try:
        with (
            opener(file, "rt", encoding=encoding or "utf-8-sig") as text,
            copy.open("w", encoding="utf-8", newline="") as plain,
        ):
            shutil.copyfileobj(text, plain)
    except UnicodeError:
        raise InputError(
            f"{quoted(file.name)} is not {encoding or 'UTF-8'} text. Name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16, or save it as UTF-8."
        ) from None
    except LookupError:
        raise InputError(f"There is no encoding {quoted(encoding or '')}. Try cp1252.") from None
    return "preflib" if kind == "csv" and preflib.names_alternatives(copy) else kind, copy
