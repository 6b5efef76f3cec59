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


def test_a_sharded_batch_stays_sharded():
    code = """
import jax, numpy as np, btjax
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")), ("x",))
wins = jax.device_put(np.ones((40_000, 3)), jax.NamedSharding(mesh, jax.P("x")))
B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
rewards = jax.jit(jax.vmap(lambda x: btjax.fit(B, x, x).rewards))(wins)
assert not rewards.sharding.is_fully_replicated
"""
    subprocess.run([sys.executable, "-c", code], check=True)
