"""The command as a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def start(*args, before="", env=None, **settings):
    """`before` is Python that runs first, in the same process."""
    program = ["-m", "btjax"]
    if before:
        program = ["-c", f"{before}\nfrom btjax.__main__ import main\nmain()"]
    # Importing JAX set the log level, which a user's shell would not have.
    env = os.environ | {"PYTHONPATH": ROOT, "TF_CPP_MIN_LOG_LEVEL": None} | (env or {})
    env = {name: str(value) for name, value in env.items() if value is not None}
    settings = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | settings
    command = [sys.executable, *program, *map(str, args)]
    return subprocess.Popen(command, env=env, encoding="utf-8", **settings)


def finish(process):
    """Its status, standard output and standard error."""
    with process:
        try:
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, out, err
