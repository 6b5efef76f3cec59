"""Prints results that must not depend on the devices: `worker DEVICES [PORT RANK]`."""

import json
import sys

import jax
import numpy as np

import btjax
from benchmarks.designs.synthetic import as_table, complete, dense, draw


def main(devices, port=None, rank=None):
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", devices)
    if port:
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(
            address,
            2,
            rank,
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
            initialization_timeout=120,
        )
    sample = draw(np.random.default_rng(0), complete(4), 6, 45)
    mapped = btjax.map_prompts(btjax.cyclic_energy, (None, 0), chunk_size=4)
    slope = jax.jit(jax.grad(lambda x: mapped(dense(sample.edges), x).sum()))(sample.wins)
    energy = mapped(dense(sample.edges), sample.wins)
    results = (
        np.asarray(energy).tolist(),
        np.asarray(slope).tolist(),
        btjax.audit(as_table(sample)).to_dict(),
        btjax.audit(as_table(draw(np.random.default_rng(0), complete(3), 4, 1200))).to_dict(),
    )
    whole = mapped(dense(sample.edges), sample.wins[: 8 * jax.device_count()])
    print(json.dumps([len(whole.sharding.device_set), results]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
