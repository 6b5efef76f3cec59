"""The database that reads and writes."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import duckdb

Database = duckdb.DuckDBPyConnection
Result = TypeVar("Result")
_LEAST_MB, _MB_A_THREAD = 300, 100
_SETTINGS = "SELECT current_setting('threads'), current_setting('memory_limit')"


@contextlib.contextmanager
def database() -> Iterator[tuple[Database, Path]]:
    """A database of its own, which fetches nothing, and a folder that goes with it."""
    with tempfile.TemporaryDirectory() as scratch:
        spill = str(Path(scratch, "spill"))  # DuckDB would make `scratch` again, if it were gone.
        config: dict[str, Any] = dict(autoinstall_known_extensions=False, temp_directory=spill)
        with duckdb.connect(config=config) as db:
            try:
                db.execute("SET python_enable_replacements = false")
                # In a Jupyter with no widgets the bar is off, and setting it would fail.
                if db.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
                    db.execute("SET enable_progress_bar = false")
                yield db, Path(scratch)
            except RuntimeError as error:
                if str(error) != "Query interrupted":  # What DuckDB makes of Ctrl-C.
                    raise
                raise error.__cause__ or KeyboardInterrupt from None
            finally:
                db.interrupt()  # Closing waits for a query that other threads still work on.


def frugally(db: Database, work: Callable[[], Result]) -> Result:
    """Does the work in little memory, beyond which DuckDB spills to its folder.

    If that is too little, as it is for very long cells, the work starts again with no such limit.
    """
    ((threads, usual),) = db.execute(_SETTINGS).fetchall()
    try:
        db.execute(f"SET memory_limit = '{max(_LEAST_MB, _MB_A_THREAD * threads)}MB'")
        return work()
    except duckdb.OutOfMemoryException:
        db.execute(f"SET memory_limit = '{usual}'")
    return work()
