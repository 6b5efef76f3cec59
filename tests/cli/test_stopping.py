import os
import pty
import signal
import time

import pytest

from tests.cli.process import finish, start
from tests.examples import VOTES

pytestmark = pytest.mark.slow

# `stall` says that it has been reached, and then stays in native code for minutes.
STALL = """
import hashlib, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background has none.
def stall(*_, **__):
    print("stalled", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
"""
PHASES = {
    "starting": """
import time
def pause(event, args):
    if event == "import" and args[0] == "btjax.cli":
        print("stalled", flush=True)
        time.sleep(60)
sys.addaudithook(pause)
""",
    "importing": "sys.addaudithook(lambda e, args: e == 'import' and args[0] == 'jax' and stall())",
    "querying": """
import btjax.io.reading
def query(sets):
    print("stalled", flush=True)
    sets[0].db.rows("SELECT sum(hash(a.range + b.range)) FROM range(1000000) a, range(1000000) b")
btjax.io.reading.count_pairs = query
""",
    "compiling": "import jax; jax.stages.Lowered.compile = stall",
    "caching": """
import jax, pathlib
jax.config.update("jax_compilation_cache_dir", "cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
pathlib.Path.write_bytes = lambda path, _: (path.touch(), stall())
""",
    "writing": "import pathlib; pathlib.Path.replace = lambda *_: stall()",
}


@pytest.fixture
def launch(tmp_path):
    """Starts an audit whose temporary files and outputs all lie in one folder."""
    started = []

    def launch(source, before="", **settings):
        (tmp_path / "votes.csv").write_text(VOTES)
        (tmp_path / "out.csv").write_text("old")
        (tmp_path / "cache").mkdir()
        settings |= dict(cwd=tmp_path, env=dict(TMPDIR=tmp_path, TERM="xterm"))
        args = "audit", source, "--output", "out.csv", "--overwrite"
        started.append(start(*args, before=STALL + before, **settings))
        return started[-1]

    yield launch
    for process in started:
        with process:
            process.kill()


def assert_stops(process, number, folder):
    process.send_signal(number)
    assert process.wait(timeout=2) == 128 + number
    assert not finish(process)[2]
    assert {x.name for x in folder.rglob("*")} - {"pipe"} == {"votes.csv", "out.csv", "cache"}
    assert (folder / "out.csv").read_text() == "old"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("phase", "number"),
    [
        ("starting", signal.SIGINT),
        ("importing", signal.SIGINT),
        ("importing", signal.SIGTERM),
        ("importing", signal.SIGHUP),
        ("querying", signal.SIGTERM),
        ("compiling", signal.SIGINT),
        ("caching", signal.SIGINT),
        ("writing", signal.SIGTERM),
    ],
)
def test_a_signal_ends_any_phase_and_leaves_nothing(launch, tmp_path, phase, number):
    heeding = "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
    process = launch("votes.csv", heeding + PHASES[phase])
    assert process.stdout.readline().startswith("stalled")
    assert_stops(process, number, tmp_path)


def test_an_ignored_signal_stays_ignored(launch, tmp_path):
    ignoring = "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
    process = launch("votes.csv", ignoring + PHASES["importing"])
    assert process.stdout.readline() == "stalled\n"
    process.send_signal(signal.SIGHUP)
    assert_stops(process, signal.SIGTERM, tmp_path)


def test_waiting_for_a_named_pipe_can_be_stopped(launch, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = launch("pipe")
    wait_for(lambda: any(tmp_path.glob("btjax*/*/*/pipe")))
    assert_stops(process, signal.SIGTERM, tmp_path)


def test_ctrl_c_while_waiting_for_input_gives_the_cursor_back(launch, tmp_path):
    screen, terminal = pty.openpty()
    process = launch("-", stderr=terminal)
    wait_for(lambda: any(tmp_path.glob("btjax*/*/*/stdin")))
    assert_stops(process, signal.SIGINT, tmp_path)
    os.write(terminal, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")
