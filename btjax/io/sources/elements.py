"""A `*` in a column's path, which makes a row of each element of a list.

The first `*` of every path is taken together, and then the second, so that lists which run side by
side stay in step. The elements become columns with names such as `votes.*.user`, and all later
steps see a flat table. Only a list that is itself one ballot stays whole.
"""

from dataclasses import replace

from btjax.errors import InputError, listed, quoted
from btjax.io.columns import EACH, Place, find
from btjax.io.database import Database
from btjax.io.scan import Scan, inside
from btjax.io.sql import as_json
from btjax.table.origin import Options

_OF_A_BALLOT = "response", "rank", "rating", "ranking", "options"


def unnested(db: Database, scan: Scan, options: Options) -> Scan:
    """The scan, with a row for each element of the lists that the user's paths lead through."""
    paths = options.columns()
    while lists := _next_lists(db, scan, paths):
        scan = _with_elements(db, scan, lists)
        used = {place.column for _, name in paths if (place := find(name, scan.header))}
        spent = {x.column for x in lists} | {scan.header.index(_name(scan, x)) for x in lists}
        scan = _without(scan, spent - used)
    return scan


def _next_lists(db: Database, scan: Scan, paths: list[tuple[str, str]]) -> list[Place]:
    """Those at the first `*` of each path, but for the lists of a ballot's responses."""
    places = ((role, name, find(name, scan.header)) for role, name in paths)
    starred = [(role, name, x) for role, name, x in places if x and EACH in x.keys]
    lists = [
        _list_at(place)
        for role, name, place in starred
        if role not in _OF_A_BALLOT
        or place.keys.count(EACH) > 1
        or (role != "response" and _lists_ballots(db, scan, name))
    ]
    # Where voters or prompts run beside the ratings, each element is a row of a ballot.
    if lists and not any(
        role in ("rank", "rating") and x.keys.count(EACH) > 1 for role, _, x in starred
    ):
        lists += [_list_at(place) for role, _, place in starred if role != "options"]
    return list(dict.fromkeys(lists))


def _list_at(place: Place) -> Place:
    return Place(place.column, place.keys[: place.keys.index(EACH)])


def _name(scan: Scan, of_list: Place) -> str:
    return ".".join([scan.header[of_list.column], *of_list.keys, EACH])


def _lists_ballots(db: Database, scan: Scan, name: str) -> bool:
    """Whether a path gives whole ballots, as lists or as text, and not the names on one."""
    elements = f"SELECT unnest({scan.json(name)} ->> '$[*]') AS x FROM {scan.relation}"
    query = f"""SELECT bool_and(starts_with(x, '[')) OR bool_or(contains(x, ' > '))
                FROM (FROM ({elements} WHERE {scan.is_data}) WHERE x IS NOT NULL LIMIT 1000)"""
    return bool(db.row(query)[0])


def _with_elements(db: Database, scan: Scan, lists: list[Place]) -> Scan:
    """With a column for each list's element, and one for each key in that."""
    names = [_name(scan, place) for place in lists]
    values = (inside(as_json(scan.cells[x.column]), x.keys) for x in lists)
    own = [f"btjax_list{len(scan.relation)}_{i}" for i in range(len(lists))]  # New at each depth.
    cells = [f"json_extract({x}, '$[*]') AS {name}" for x, name in zip(values, own, strict=True)]
    cells += ["row_number() OVER () AS btjax_row"] * (scan.source_row is None)
    rows = f"(FROM (SELECT *, {', '.join(cells)} FROM {scan.relation}) WHERE {scan.is_data})"
    _check_lists(db, scan, rows, dict(zip(names, own, strict=True)))
    relation = f"(SELECT * REPLACE ({', '.join(f'unnest({x}) AS {x}' for x in own)}) FROM {rows})"

    added = dict(zip(names, own, strict=True))
    for name, element in zip(names, own, strict=True):
        query = f"SELECT DISTINCT unnest(json_keys({element})) FROM {relation} ORDER BY ALL"
        added |= {f"{name}.{x}": inside(element, [x]) for (x,) in db.rows(query)}
    return replace(
        scan,
        relation=relation,
        header=[*scan.header, *added],
        cells=[*scan.cells, *(f"({value} ->> '$')" for value in added.values())],
        originals=[*scan.originals, *added.values()],
        types=scan.types and [*scan.types, *["JSON"] * len(added)],
        is_data="true",
        source_row="btjax_row",
    )


def _check_lists(db: Database, scan: Scan, rows: str, lists: dict[str, str]) -> None:
    """Each path leads to a list somewhere, and those of one row are as long as one another."""
    sizes = [f"nullif(len({cell}), 0)" for cell in lists.values()]
    uneven = f"least({', '.join(sizes)}) < greatest({', '.join(sizes)})"
    query = f"""SELECT min(btjax_row) FILTER ({uneven}), {", ".join(f"count({x})" for x in sizes)}
                FROM {rows}"""
    row, *found = db.row(query)
    if absent := [name for name, count in zip(lists, found, strict=True) if not count]:
        raise InputError(
            f"No row of {quoted(scan.name)} has a list with any element at {listed(absent)}. A "
            "path takes keys as they are spelled."
        )
    if row is not None:
        raise InputError(
            f"The lists {listed(list(lists))} run side by side, but differ in length in row {row} "
            f"of {quoted(scan.name)}. Give each as many elements, with null where one is missing."
        )


def _without(scan: Scan, columns: set[int]) -> Scan:
    """A list would stand whole beside each of its elements."""
    fields = {name: getattr(scan, name) for name in ("header", "cells", "originals", "types")}
    kept = {x: [y for i, y in enumerate(own) if i not in columns] for x, own in fields.items()}
    return replace(scan, **kept)
