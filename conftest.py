"""Every test, and every example in the docs, runs with the annotated shapes checked."""

import jaxtyping

import tests.shapes  # noqa: F401  The hook finds it by name.

jaxtyping.install_import_hook("btjax", "tests.shapes.check")
