"""Runs simulations in full: `python -m benchmarks.simulations [STUDY...]`."""

import argparse
import sys

import numpy as np

from benchmarks.simulations import STUDIES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
met = True
print("| Study | Measure | Value | Required | |\n|---|---|---|---|---|")
for name in parser.parse_args().studies:
    for row in STUDIES[name](np.random.default_rng(list(STUDIES).index(name))):
        limits = (
            f"{sign} {x:.3g}" for sign, x in zip("≥≤", row[2:], strict=True) if np.isfinite(x)
        )
        cells = name, row.what, f"{row.value:.3g}", ", ".join(limits), "MISSED" * (not row.met)
        print(f"| {' | '.join(cells)} |", flush=True)
        met &= row.met
sys.exit(not met)
