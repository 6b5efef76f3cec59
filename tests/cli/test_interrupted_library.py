import signal
import tempfile
import threading
import time

import pytest

import btjax
from tests.examples import VOTES


def test_ctrl_c_in_a_query_stays_a_keyboard_interrupt(write, tmp_path, monkeypatch):
    def query(sets):
        db = sets[0].db
        db.execute("SET threads = 1")  # DuckDB 2 can miss a signal until a worker's task ends.
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        db.sql("SELECT sum(hash(a.range + b.range)) FROM range(90000) a, range(90000) b").fetchall()

    path = write(VOTES)
    monkeypatch.setattr("btjax.io.reading.count_pairs", query)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    handler, began = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            btjax.audit(path)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - began < 10
    assert list(tmp_path.iterdir()) == [path]
