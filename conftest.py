"""Every test, and every example in the docs, runs with the annotated shapes checked."""

import gc
import os
import re

import pytest

from tests import shapes

# The workers inherit this. They fill the cores, so idle BLAS threads would only spin in their way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tracing makes many objects that last, and Python would search them for cycles over and over.
gc.set_threshold(50_000)

shapes.install("btjax")

_WITHOUT_AUDITS = re.compile(
    r"btjax/|tests/(io|batching|evidence|fitting|games|graphs|hodge|learning|models|planning)/"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Puts the tests that run audits next to one another.

    A worker takes a stretch of the tests and traces every program that those need, so in this
    order few programs are traced twice.
    """
    items.sort(key=lambda item: bool(_WITHOUT_AUDITS.match(item.nodeid)))
