import inspect

import btjax
from benchmarks.pure_cases import Setting, cases, sample
from docs.build_api import SECTIONS


def test_every_public_pure_function_is_timed():
    others = " ".join(SECTIONS[title] for title in ("Tables", "Many prompts")).split()
    functions = {x for x in btjax.__all__ if x.islower() and callable(getattr(btjax, x))}
    timed = cases(4)
    assert {name.split(", ")[0] for name in timed} == functions - set(others)
    wanted = {x for case in timed.values() for x in inspect.signature(case.ours).parameters}
    assert wanted == set(sample(Setting(), 2))
