"""Names in place of the codes of a `ClassLabel`, wherever a layout does not want numbers."""

import re
from dataclasses import replace

from btjax.io.columns import EACH
from btjax.io.layouts.known import ColumnLayout
from btjax.io.scan import Scan
from btjax.io.sql import is_number, literal


def with_class_names(scan: Scan, layout: ColumnLayout) -> Scan:
    """Names in place of codes, unless the layout reads those as numbers. −1 is no answer."""
    if not scan.class_names:
        return scan
    labels = layout.grades or layout.labels
    by_label = layout.outcome in ("winner", "choice") and not any(map(is_number, labels))
    numeric = () if by_label else layout.outcomes + layout.worst
    numeric += layout.covariates + layout.weight + layout.round

    columns = dict(enumerate(zip(scan.header, scan.cells, scan.originals, scan.types, strict=True)))
    paths = (x for names in layout.roles().values() for x in names if x not in scan.header)
    for i, column in enumerate([*scan.header, *dict.fromkeys(paths)]):
        path = re.sub(r"(?<=\.)-?[0-9]+(?=\.|$)", EACH, column)
        names = scan.class_names.get(path) or scan.class_names.get(f"{path}.{EACH}", [])
        if not names or (i >= len(scan.header) and EACH in column.split(".")):
            continue
        is_code = column in numeric and not all(map(is_number, names))
        cell = scan.cells[i] if i < len(scan.header) else scan.text(column)
        if path in scan.class_names:
            cell = _decoded(cell, [] if is_code else names)
            columns[i] = column, cell, cell, "VARCHAR"
        elif not is_code:
            each = f"list_transform({cell} ->> '$[*]', lambda code: {_decoded('code', names)})"
            columns[i] = column, f"to_json({each})::VARCHAR", each, "VARCHAR[]"
    header, cells, originals, types = map(list, zip(*columns.values(), strict=True))
    return replace(scan, header=header, cells=cells, originals=originals, types=types)


def _decoded(cell: str, names: list[str]) -> str:
    cases = "".join(f"WHEN '{code}' THEN {literal(name)} " for code, name in enumerate(names))
    return f"(CASE {cell} {cases}WHEN '-1' THEN NULL ELSE {cell} END)"
