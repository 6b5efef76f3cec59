"""Test whether one scalar reward explains pairwise preferences, for many prompts at once."""

import lazy_loader

# `__init__.pyi` lists the names. Each is loaded when it is first used, so that the command can
# answer Ctrl-C before JAX loads.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("datasets", "plot")]  # pyright: ignore
