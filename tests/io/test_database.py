"""One instance of DuckDB serves one use after another, and carries nothing from one to the next."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pytest

import btjax
from btjax.io.database import database
from btjax.io.export.exports import with_types
from btjax.io.export.writing import write_table
from tests.examples import EXPECTED, VOTES, refusal, tallies

OWN_OBJECTS = """SELECT table_name FROM duckdb_tables() UNION ALL
                 SELECT view_name FROM duckdb_views() WHERE NOT internal UNION ALL
                 SELECT function_name FROM duckdb_functions() WHERE function_name = 'object_at'"""


@pytest.fixture
def starts(monkeypatch):
    """Lists the instances that are started once one is idle. No use counts as a long one."""
    monkeypatch.setattr("btjax.io.database._BRIEF", np.inf)
    with database():
        pass
    started, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **x: started.append(x) or connect(**x))
    return started


def test_reading_refusing_and_writing_share_an_instance_and_leave_it_empty(starts, write, tmp_path):
    assert tallies(write(VOTES), where="prompt=q") == EXPECTED
    assert "'draw'" in refusal(write(VOTES + "q,x,y,draw\n"))
    with database() as (db, _):
        table = with_types(db, db.sql("SELECT '[1]'::JSON AS x"))
        write_table(db, table, tmp_path / "t.parquet")
    with database() as (db, _):
        assert db.rows(OWN_OBJECTS) == []
    assert starts == []


@pytest.mark.parametrize("names", [["x", "y"], [["x"], 7]])
def test_nothing_of_a_frame_is_kept(starts, names):
    values = np.array(names, object)
    frame = pd.DataFrame(dict(a=values, b="z", winner="a"), dtype=object, copy=False)
    assert np.shares_memory(values, frame.a.to_numpy())
    assert len(tallies(frame)) == 2
    values = weakref.ref(values)
    del frame
    gc.collect()
    assert values() is None
    with database() as (db, _):
        assert db.rows(OWN_OBJECTS) == []


def test_a_file_that_is_rewritten_at_once_is_read_anew(starts, tmp_path):
    for winner, counts in dict(a=[1, 0, 0], b=[0, 1, 0]).items():
        pd.DataFrame(dict(a=["x"], b="y", winner=winner)).to_parquet(path := tmp_path / "t.parquet")
        assert tallies(path) == {(None, "x", "y"): counts}


def test_an_instance_is_closed_after_a_long_use_or_an_unforeseen_error(starts, monkeypatch):
    with pytest.raises(duckdb.CatalogException), database() as (db, _):
        db.execute("FROM nowhere")
    monkeypatch.setattr("btjax.io.database._BRIEF", 0)
    for _ in range(2):
        with database():
            pass
    assert len(starts) == 2


def test_each_use_spills_into_its_own_folder(starts):
    for _ in range(2):
        with database() as (db, scratch):
            db.execute("SET memory_limit = '8MB'")
            db.execute("CREATE TEMP TABLE big AS SELECT hash(range) FROM range(2000000)")
            assert any((scratch / "spill").iterdir())
        assert not scratch.exists()


def test_a_limit_on_memory_ends_with_its_use(starts):
    limits = []
    for little in (False, True, True, False):
        with database(little) as (db, _):
            limits.append(db.row("SELECT current_setting('memory_limit')"))
    assert limits[0] != limits[1] == limits[2] != limits[3]


def test_work_that_needs_more_memory_is_done_again_with_it():
    limits = []

    def work():
        limits.append(db.row("SELECT current_setting('memory_limit')"))
        if len(limits) == 1:
            raise duckdb.OutOfMemoryException
        return "done"

    with database(little_memory=True) as (db, _):
        assert db.with_enough_memory(work) == "done"
    assert limits[0] != limits[1]


def test_threads_read_their_own_tables():
    def votes(count):
        return btjax.read(pd.DataFrame(dict(winner=["x"] * count, loser="y"))).counts[0].sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(votes, range(1, 13))) == list(range(1, 13))


FORKING = """
import os, sys
import btjax, btjax.io.database

btjax.io.database._BRIEF = float("inf")
read = lambda: print(btjax.read(sys.argv[1]).counts[0].sum(), flush=True)
read()
assert btjax.io.database._idle
if os.fork():
    assert os.wait()[1] == 0
read()
"""


@pytest.mark.slow
def test_a_forked_child_reads_and_exits_and_so_does_its_parent(write):
    command = [sys.executable, "-W", "ignore", "-c", FORKING, write(VOTES)]
    assert subprocess.check_output(command, text=True, timeout=60).split() == ["5.0"] * 3
