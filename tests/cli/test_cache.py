import warnings
import zlib

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from btjax.cli.cache import keep_compilations
from tests.cli.process import finish, start

DAMAGE = {
    "cut off": lambda entry: entry[: len(entry) // 2],
    "empty": lambda _: b"",
    "garbage": lambda _: b"garbage",
    "well packed garbage": lambda _: zlib.compress(b"garbage"),
}


@pytest.fixture
def compile_in():
    """Compiles one program as a fresh command would, and says whether the cache had it."""
    hits, names = [], ("jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs")
    settings = {name: jax.config.values[name] for name in names}

    def listen(event, **_):
        hits.append(event.endswith("cache_hits"))

    def compile_in(folder):
        for name, value in zip(names, (str(folder), 0), strict=True):
            jax.config.update(name, value)
        compilation_cache.reset_cache()
        hits.clear()
        with warnings.catch_warnings(action="error"):
            keep_compilations()
            assert jax.jit(lambda x: 3 * x)(np.float32(2)).item() == 6
        return any(hits)

    jax.monitoring.register_event_listener(listen)
    yield compile_in
    jax.monitoring.unregister_event_listener(listen)
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced_in_silence(compile_in, tmp_path, damage):
    compile_in(tmp_path)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [compile_in(tmp_path), compile_in(tmp_path)] == [False, True]
    assert list(tmp_path.iterdir()) == [entry]


def test_other_warnings_are_still_shown():
    with warnings.catch_warnings(record=True, action="always") as shown:
        keep_compilations()
        warnings.warn("something else", stacklevel=1)
    assert [str(each.message) for each in shown] == ["something else"]


def test_a_cache_that_cannot_be_written_is_harmless(compile_in, write):
    assert not compile_in(write("a file") / "cache")


LOAD_AT_EXIT = """
import atexit

@atexit.register
def compile_and_load():
    import jax

    for _ in range(2):
        jax.clear_caches()
        print(jax.numpy.exp(0.0))
"""


@pytest.mark.slow
def test_a_kept_program_is_loaded_in_silence(tmp_path):
    settings = dict(
        JAX_COMPILATION_CACHE_DIR=tmp_path, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
    )
    status, out, err = finish(start("--version", env=settings, before=LOAD_AT_EXIT))
    assert (status, out.split()[-2:], err) == (0, ["1.0", "1.0"], "")
    assert any(tmp_path.iterdir())


@pytest.mark.slow
def test_a_second_audit_traces_and_compiles_nothing(tmp_path):
    settings = dict(
        JAX_COMPILATION_CACHE_DIR=tmp_path, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
    )
    first = finish(start("demo", "--json", env=settings))
    entries = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    untraceable = "import btjax.graphs.laplacian as x; x.Laplacian.solve = None"
    assert finish(start("demo", "--json", env=settings, before=untraceable)) == first
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == entries
    assert first[0] == 0
