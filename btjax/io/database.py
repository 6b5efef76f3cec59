"""The database that reads and writes, and its errors."""

import contextlib
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from btjax.errors import InputError

Database = duckdb.DuckDBPyConnection


@contextlib.contextmanager
def database() -> Iterator[tuple[Database, Path]]:
    """A database of its own, which fetches nothing, and a folder that goes with it."""
    with tempfile.TemporaryDirectory() as scratch:
        config: dict[str, Any] = dict(autoinstall_known_extensions=False, temp_directory=scratch)
        with duckdb.connect(config=config) as db:
            db.execute("SET python_enable_replacements = false")
            # In a Jupyter with no widgets the bar is off, and setting it would fail.
            if db.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
                db.execute("SET enable_progress_bar = false")
            yield db, Path(scratch)


@contextlib.contextmanager
def readable(name: str = "The table") -> Iterator[None]:
    """Turns the ways in which reading can fail into one message."""
    try:
        yield
    except (
        duckdb.InvalidInputException,
        duckdb.IOException,
        duckdb.ConversionException,
        duckdb.BinderException,
        OSError,
        EOFError,
        zlib.error,
    ) as error:
        # DuckDB names its own copy of the file, and suggests options that the user cannot set.
        cause = re.split(r"\n\n|Possible|The search|Try ", str(error))[0]
        cause = " ".join(re.sub(r'^[\w ]+ Error: | in file "[^"]*"', "", cause).split())[:400]
        raise InputError(
            f"{name} cannot be read: {cause.rstrip('.')}. Check that it is whole, that its quotes "
            "are closed, and that its name ends as its format does."
        ) from None
