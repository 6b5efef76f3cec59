"""Other libraries' data frames, in and out. None of those libraries is imported unless in use."""

import importlib.util
from typing import Any

import duckdb

from btjax.errors import InputError, listed, quoted
from btjax.io.database import Database
from btjax.io.scan import Scan, typed_scan

LIBRARIES = ("pandas", "polars", "pyarrow", "datasets")


class _Stream:
    """A frame as nothing but a source of Arrow streams."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def library_of(source: Any) -> str | None:
    """The library that a frame comes from."""
    homes = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((home for home in homes if home in LIBRARIES), None)


def frame_scan(db: Database, frame: Any) -> Scan:
    """Lets DuckDB read a frame where it lies."""
    library = library_of(frame)
    if library == "datasets":
        if isinstance(frame, dict):
            raise InputError(f"Choose one split of the data set: {listed(list(frame))}.")
        if hasattr(frame, "num_rows"):  # Its own Arrow table knows nothing of filter or select.
            frame = frame.with_format("arrow")[:]
    elif library == "pandas" and hasattr(frame, "columns"):
        named = [name for name in frame.index.names if name not in (None, *frame.columns)]
        if named or frame.index.inferred_type == "string":
            frame = frame.reset_index(named or None)
    elif library == "polars" and hasattr(frame, "lazy"):  # DuckDB's own way needs pyarrow.
        frame = _Stream(frame.lazy().collect())
    elif hasattr(frame, "read_all"):  # A stream could be read only once.
        frame = frame.read_all()
    try:
        db.register("frame", frame)
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        raise InputError(
            f"The source must be a path or a data frame with columns, but is {quoted(repr(frame))}."
        ) from None
    except duckdb.Error:  # DuckDB 1.4 cannot read a reversed view, such as `frame[::-1]`.
        if library != "pandas":
            raise
        db.register("frame", frame.copy())
    return typed_scan(db, "the frame", "frame")


def as_frame(table: duckdb.DuckDBPyRelation, library: str) -> Any:
    """A table in one of the `LIBRARIES`."""
    if library not in LIBRARIES:
        raise InputError(f"library is {library!r}, but must be one of {listed(LIBRARIES)}.")
    if importlib.util.find_spec(library) is None:
        raise InputError(f"{library} is not installed. Install it, or name another library.")
    module = importlib.import_module(library)
    if library == "pandas":
        return table.df()
    if library == "polars":
        return module.DataFrame(table)
    arrow = importlib.import_module("pyarrow").table(table)
    return arrow if library == "pyarrow" else module.Dataset(arrow)
