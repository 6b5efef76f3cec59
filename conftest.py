"""Every test, and every example in the docs, runs with the annotated shapes checked."""

import os

from tests import shapes

# The workers inherit this. They fill the cores, so idle BLAS threads would only spin in their way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

shapes.install("btjax")
