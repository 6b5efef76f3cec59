import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def run(*workers):
    """Runs workers side by side, and returns how many devices each used and what it found."""
    commands = (
        [sys.executable, "-m", "tests.batching.worker", *map(str, args)] for args in workers
    )
    running = [
        subprocess.Popen(c, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) for c in commands
    ]
    try:
        # One that stood at a full pipe would keep the other waiting.
        with ThreadPoolExecutor(len(running)) as pool:
            printed = list(pool.map(lambda process: process.communicate(timeout=400)[0], running))
    finally:
        for process in running:
            process.kill()
    assert [process.returncode for process in running] == [0] * len(running)
    return [json.loads(output.splitlines()[-1]) for output in printed]


@pytest.fixture(scope="module")
def alone():
    return run([1])[0][1]


def test_several_devices_give_the_same_results(alone):
    assert run([3]) == [[3, alone]]


def test_two_processes_give_the_same_results(alone):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert run([1, port, 0], [1, port, 1]) == [[2, alone]] * 2
