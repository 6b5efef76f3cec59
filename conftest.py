"""Every test, and every example in the docs, runs with the annotated shapes checked."""

import os

import jaxtyping

import tests.shapes  # noqa: F401  The hook finds it by name.

# The workers inherit this. They fill the cores, so idle BLAS threads would only spin in their way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

jaxtyping.install_import_hook("btjax", "tests.shapes.check")
