import os
from pathlib import Path

import jax
import jaxlib
import pytest
from hypothesis import HealthCheck, settings

from btjax.batching import program
from btjax.batching.kept import kept, memory_maps

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The workers fill the cores already, so compiling each program in parallel parts only adds work.
_XLA_FLAGS = "--xla_cpu_parallel_codegen_split_count=1"
if jaxlib.__version__.startswith("0.10."):
    # This version still has XLA's older code generator, which compiles in under half the time.
    # The workflows' programs keep the one that users get.
    _XLA_FLAGS += " --xla_cpu_use_fusion_emitters=false"
    program._CPU_OPTIONS |= dict(xla_cpu_use_fusion_emitters=True)
os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)

_NO_DATA = "the public data sets are absent; BTJAX_DATA names their folder"


class _SkipsFail:
    """Fails whatever is skipped, but for `real_data` tests that lack their data."""

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        return self._failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if item.get_closest_marker("real_data") and _NO_DATA in report.longreprtext:
            return report
        return self._failed_if_skipped(report)

    @staticmethod
    def _failed_if_skipped(report):
        if report.skipped:
            report.outcome, report.longrepr = "failed", f"BTJAX_NO_SKIPS is set: {report.longrepr}"
        return report


def pytest_configure(config):
    if os.environ.get("BTJAX_NO_SKIPS"):  # As a plugin, it sees the doctests outside tests/ too.
        config.pluginmanager.register(_SkipsFail())


@pytest.fixture(scope="session", autouse=True)
def _shared_compilations(request, tmp_path_factory):
    """Workers and subprocesses share what they compile, and leave the user's own cache alone."""
    cache = getattr(request.config, "cache", None)
    folder = str(cache.mkdir("jax") if cache else tmp_path_factory.mktemp("jax"))
    options = dict(jax_compilation_cache_dir=folder, jax_persistent_cache_min_compile_time_secs=0)
    for name, value in options.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)


@pytest.fixture(scope="session", autouse=True)
def _quick_compilations(request):
    """Optimising a program doubles its compilation, which few of the quick tests would repay.

    A `Program` does repay it, since all the audits and leaderboards share those.
    """
    if not any(item.get_closest_marker("slow") for item in request.session.items):
        jax.config.update("jax_disable_most_optimizations", True)
        optimised = dict(xla_backend_optimization_level=3, xla_llvm_disable_expensive_passes=False)
        program._CPU_OPTIONS |= optimised


def _make_room_to_compile():
    """The pure functions that tests call directly are in JAX's caches, which btjax leaves alone."""
    if memory_maps() > 30_000:
        jax.clear_caches()
        kept.cache_clear()


@pytest.fixture(scope="module", autouse=True)
def _room_for_a_module():
    _make_room_to_compile()


@pytest.fixture(autouse=True)
def _room_for_a_slow_test(request):
    if request.node.get_closest_marker("slow"):
        _make_room_to_compile()


@pytest.fixture
def strict():
    """Float64, with no silent promotion of dtype or rank."""
    with jax.enable_x64(), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield


@pytest.fixture
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("BTJAX_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(_NO_DATA)
    return folder


@pytest.fixture
def write(tmp_path):
    """Writes text to a file, and returns its path."""

    def write(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
