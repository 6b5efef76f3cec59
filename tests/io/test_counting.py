import dataclasses
import io

import numpy as np
import pandas as pd
import pytest

import btjax
from btjax.io.database import Database
from btjax.io.options import as_options
from btjax.io.reading import read_tables
from btjax.table.pooling import renumbered
from tests.examples import EXPECTED, VOTES, tallies


def contents(value):
    if dataclasses.is_dataclass(value):
        own = (x.name for x in dataclasses.fields(value) if x.name != "origin")
        return {name: contents(getattr(value, name)) for name in own}
    return value


@pytest.mark.parametrize("spread", [1, 10**3, 10**8])
def test_couples_are_numbered_in_order(spread):
    major, *minors = spread * np.random.default_rng(0).integers(0, 9, (3, 50), np.int32)
    distinct, places = renumbered(major, *minors)
    couples = list(zip(*distinct, strict=True))
    assert couples == sorted({x for minor in minors for x in zip(major, minor, strict=True)})
    for minor, own in zip(minors, places, strict=True):
        assert [couples[i] for i in own] == list(zip(major, minor, strict=True))


@pytest.mark.parametrize("ballots", [False, True])
def test_a_group_is_read_as_if_it_were_alone(ballots):
    """Only some groups have twins, voters, unequal weights, or rows that are left out."""
    rng, size = np.random.default_rng(0), 120
    group = rng.integers(8, 12, size)
    names = np.array(["x", "y", "z", "X"])
    a, b = (names[rng.integers(0, 3 + (group == 9))] for _ in range(2))
    frame = pd.DataFrame(dict(g=group, prompt=group + rng.integers(0, 3, size)))
    frame["voter"] = np.where(group == 10, "", rng.choice(list("uvw"), size))
    frame["w"] = np.where(group == 8, rng.integers(0, 3, size), 1)
    if ballots:
        frame["ranking"] = [x if x == y else f"{x} > {y}" for x, y in zip(a, b, strict=True)]
    else:
        frame = frame.assign(a=a, b=b, winner=rng.choice(["a", "b", "tie", ""], size))

    reading = dict(weight="w", unranked="unseen" if ballots else None)
    tables = read_tables(frame, as_options(reading, by="g"))
    assert list(tables) == ["8", "9", "10", "11"]
    for name, table in tables.items():
        (alone,) = read_tables(frame, as_options(reading | {"where": f"g={name}"})).values()
        np.testing.assert_equal(contents(table), contents(alone))
        assert ("near_twins" in [notice.code for notice in table.notices]) == (name == "9")


@pytest.mark.parametrize(
    "columns",
    [
        dict(a=["x", "y"], b=["y", "z"], winner=["a", "b"]),
        dict(chosen=["Why? So", "How? Thus"], rejected=["Why? No", "How? Not"]),
        dict(chosen=["x", "y"], rejected=[["y", "z"], ["x"]]),
        dict(ranking=["x > y > z", "z > x"]),
    ],
)
def test_a_source_can_be_counted_twice(columns, monkeypatch):
    frame = pd.DataFrame(columns)
    once = btjax.read(frame)._table
    monkeypatch.setattr(Database, "with_enough_memory", lambda _, work: work() and work())
    np.testing.assert_equal(contents(btjax.read(frame)._table), contents(once))


def test_standard_input_can_be_counted_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(VOTES.encode())))
    monkeypatch.setattr(Database, "with_enough_memory", lambda _, work: work() and work())
    assert tallies("-") == EXPECTED
