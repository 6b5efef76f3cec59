"""Every public pure function, beside plain JAX. Times are for one prompt.

`python -m benchmarks pure` has each in the first `Setting`. For the others, and for gradients, run
`python -m benchmarks.pure`, which takes every combination of its options.
"""

import argparse
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import btjax
from benchmarks.pure_cases import Case, Setting, cases, sample
from benchmarks.timing import HEADER, Row, error, timed


def rows(setting: Setting, words: Sequence[str] = ()) -> Iterator[Row]:
    """For the functions whose names start with one of the words, by default all."""
    n, own = setting.responses, setting.graph == "own"
    with jax.enable_x64(setting.dtype == "float64"):
        for name, case in cases(n).items():
            names = list(inspect.signature(case.ours).parameters)
            fits = (case.slope or setting.result == "value") and (not own or {"B", "Z"} & {*names})
            if name.startswith(tuple(words) or "") and fits:
                power = max(case.power, 4 if own and "Z" in names else 3 if own else 0)
                most = max(int(2**24 / max(n, 8) ** power), 8)
                prompts = max(min(setting.prompts, most), 64 * case.whole)
                yield _row(name, case, setting._replace(prompts=prompts), names)
                jax.clear_caches()  # Or the programs would exhaust the process.


def _row(name: str, case: Case, setting: Setting, names: list[str]) -> Row:
    made = sample(setting, setting.prompts)
    args = jax.device_put([made[x]() for x in names])
    axes = [None if x in ("B", "Z") and setting.graph == "shared" else 0 for x in names]

    def run(fn: Callable[..., Any], mapping: str) -> Any:
        def of(*args: Any) -> Any:
            return jnp.sum(jnp.sin(fn(*args)))

        wanted = fn if setting.result == "value" else jax.grad(of, names.index(case.slope))
        if mapping == "map_prompts" and not case.whole:
            mapped = btjax.map_prompts(wanted, axes)
        else:
            mapped = jax.jit(wanted if case.whole else jax.vmap(wanted, axes))
        return timed(mapped, *args, repeats=5, at_least=0.3)

    ours, (function, *variant) = run(case.ours, setting.mapping), name.split(", ")
    changed = [x for x, usual in zip(setting[2:], Setting()[2:], strict=True) if x != usual]
    size = f"{setting.prompts:,} × {setting.responses}"
    work, each = (
        ", ".join([f"`{function}`", *variant, size, *changed]),
        ours.seconds / setting.prompts,
    )
    if case.theirs is None:
        return Row(work, each, compilation=ours.compilation)
    theirs, note = run(case.theirs, "vmap"), "" if case.same else "not the same result"
    if case.same and setting.result == "value":
        error(ours.result, theirs.result, 1e-3 * max(1, np.abs(theirs.result).max()))
    return Row(work, each, "plain JAX", theirs.seconds / setting.prompts, ours.compilation, note)


def pure() -> Iterator[Row]:
    """Under `jit(vmap)`, with one graph of 8 responses for all prompts, in float32."""
    return rows(Setting())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="by default all")
    option = functools.partial(parser.add_argument, nargs="+")
    option("--responses", type=int, default=[8])
    option("--prompts", type=int, default=[32_768])
    option("--graph", choices=["shared", "own"], default=["shared"])
    option("--dtype", choices=["float32", "float64"], default=["float32"])
    option("--mapping", choices=["vmap", "map_prompts"], default=["vmap"])
    option("--result", choices=["value", "gradient"], default=["value"])
    given = parser.parse_args()
    print(HEADER)
    for values in itertools.product(*(getattr(given, x) for x in Setting._fields)):
        for row in rows(Setting(*values), given.functions):
            print(row, flush=True)
