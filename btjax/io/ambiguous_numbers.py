"""Commas and points in numbers, which may be decimal or group thousands."""

import re
from collections.abc import Sequence

from btjax.io.database import Database
from btjax.io.scan import Scan

TWO_READINGS = (
    "That mark could be a decimal or group thousands. Write the number with no mark, or with a "
    "fourth decimal."
)


def ambiguous_number(cells: Sequence[str], plain_text: bool) -> str | None:
    """A number such as `1,234`, unless another shows that its separator is a decimal one."""
    for separator in ",." if plain_text else ",":
        may_be_decimal = rf"^[^{separator}]*[{separator}][^,.]*$"
        found = [x for x in cells if re.search(may_be_decimal, x)]
        if found and all(re.fullmatch(r"[-−]?[1-9]\d{0,2}[.,]\d{3}", x.strip()) for x in found):
            return found[0]
    return None


def ambiguous_number_in(
    db: Database, table: str, cells: Sequence[str], scans: Sequence[Scan]
) -> str | None:
    """The same, among the cells of a table that was loaded from these scans."""
    values = f"SELECT DISTINCT unnest([{', '.join(cells)}]) AS x FROM {table}"
    found = db.rows(f"FROM ({values}) WHERE regexp_matches(x, '[.,]') ORDER BY x")
    return ambiguous_number([x for (x,) in found], any(scan.plain_text for scan in scans))
