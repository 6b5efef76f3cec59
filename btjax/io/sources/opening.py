"""Opening a source in DuckDB: a scan for each of its files, or for its frame."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from btjax.errors import InputError, quoted
from btjax.io.database import Database
from btjax.io.scan import HeaderTest, Scan
from btjax.io.sources import files, frames, preflib, records, spreadsheets
from btjax.io.sql import FORMULA, literal
from btjax.io.unreadable import readable
from btjax.table.origin import Options


def open_scans(
    db: Database,
    source: Any,
    options: Options,
    scratch: Path,
    test: HeaderTest,
    wants_lists: HeaderTest | None = None,
) -> list[Scan]:
    """One scan for each file, or for the frame. `test` knows a header when it sees one.

    `wants_lists` says of a header whether a lone JSON object of lists is meant as one row.
    """
    if not files.is_paths(source):
        return [frames.frame_scan(db, source)]
    scans = []
    for i, file in enumerate(files.locate(source, scratch)):
        with readable(quoted(file.name)):
            status = file.stat()
            scan = _file_scan(db, file, scratch / str(i), options, test, wants_lists)
        scans.append(replace(scan, file=file, stamp=(status.st_size, status.st_mtime_ns)))
    return scans


def unescaped(scan: Scan) -> Scan:
    """Takes off the apostrophes with which btjax's own CSV keeps a name from being a formula."""
    if not scan.plain_text or scan.file is None:
        return scan
    pattern = literal(f"^'({FORMULA})")
    return replace(scan, cells=[rf"regexp_replace({x}, {pattern}, '\1')" for x in scan.cells])


def _file_scan(
    db: Database,
    file: Path,
    copy: Path,
    options: Options,
    test: HeaderTest,
    wants_lists: HeaderTest | None,
) -> Scan:
    kind, path = files.prepare(file, copy, options.encoding)
    if options.sheet is not None and kind != "xlsx":
        raise InputError(f"--sheet is for xlsx, which {quoted(file.name)} is not.")
    if kind == "csv":
        return spreadsheets.csv_scan(db, file.name, path, test)
    if kind == "xlsx":
        return spreadsheets.xlsx_scan(db, file.name, path, copy, test, options.sheet)
    if kind == "preflib":
        return preflib.preflib_scan(db, file.name, path)
    if kind == "parquet":
        return records.parquet_scan(db, file, path)
    return records.json_scan(db, file.name, path, wants_lists)
