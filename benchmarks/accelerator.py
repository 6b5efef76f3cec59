"""The numerical tests, and then the batched benchmarks, on JAX's default device.

Run `python -m benchmarks.accelerator` where a GPU build of JAX is installed. It tries several
chunk sizes in both precisions, with the data already on the device. The floor is the time that
copying as many bytes as a fit reads and writes would take at the measured bandwidth.
"""

import argparse
import subprocess
import sys

import jax
import jax.numpy as jnp

import btjax
from benchmarks import batched
from benchmarks.designs.synthetic import dense, newton
from benchmarks.timing import HEADER, error, timed

_TESTS = ("graphs", "hodge", "models", "fitting", "evidence", "batching")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--prompts", type=int, default=2**22)
parser.add_argument("--skip-tests", action="store_true")
arguments = parser.parse_args()
if not arguments.skip_tests:
    files = [f"tests/{name}" for name in _TESTS]
    subprocess.run([sys.executable, "-m", "pytest", "-n0", *files], check=True)

jax.config.update("jax_enable_x64", True)
block = jnp.ones(2**27, jnp.float32)
bandwidth = 2 * block.nbytes / timed(jax.jit(jnp.negative), block).seconds
print(f"{jax.devices()[0].device_kind}: {bandwidth / 1e9:.0f} GB/s\n")
print("| Precision | Chunk | Fits a second | Times the floor | Error |\n|---|---|---|---|---|")
edges, wins, losses = batched.soft_votes(8, arguments.prompts)
exact = newton(dense(edges), wins[:4096], losses[:4096])
for dtype, within in (("float32", 1e-4), ("float64", 1e-6)):
    args = jax.device_put([x.astype(dtype) for x in (dense(edges), wins, losses)])
    for chunk in sorted({min(2**k, arguments.prompts) for k in (14, 17, 20, 22)}):
        seconds, _, fit = timed(btjax.map_prompts(btjax.fit, (None, 0, 0), chunk_size=chunk), *args)
        floor = sum(x.nbytes for x in jax.tree.leaves((args, fit))) / bandwidth
        cells = dtype, f"{chunk:,}", f"{arguments.prompts / seconds:.3g}", f"{seconds / floor:.1f}"
        print(f"| {' | '.join(cells)} | {error(fit.rewards[:4096], exact, within)} |", flush=True)
print(f"\n{HEADER}", *batched.hodge(), *batched.assess(), sep="\n")
