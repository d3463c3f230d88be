"""Compiled programs persist between processes."""

import os
import stat
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from jax.tree_util import Partial

from jaxglasso.execution import program_cache
from jaxglasso.execution.programs import Program
from tests.reference import record_compilations

SCRIPT = """
import sys, jax, jaxglasso as jg
events = []
jax.monitoring.register_event_duration_secs_listener(lambda *_, **names: events.append(names))
fit = jg.glasso([[1, 0.6], [0.6, 1]], 0.1)
assert jax.config.jax_compilation_cache_dir is None and "pandas" not in sys.modules
print("solve_batch" in str(events), fit.precision.tolist())
"""


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(program_cache, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "jaxglasso" / "programs"


@pytest.fixture
def set_jax_option():
    original_values = {}

    def set_option(name, value):
        original_values[name] = getattr(jax.config, name)
        jax.config.update(name, value)

    yield set_option
    for name, value in original_values.items():
        jax.config.update(name, value)


def scale_values(values, factor):
    return {"result": values * factor}


def apply_function(function, values):
    return function(values)


def run_new_program(size=3, factor=2):
    """Return whether it compiled. A new `Program` has nothing in memory, as in a new process."""
    jax.clear_caches()
    device, values = jax.devices("cpu")[0], np.ones(size, np.float32)
    program = Program(scale_values, "cpu", static_argnames="factor")
    with record_compilations() as compilations:
        result = program.run_on_device(device, values, factor=factor)["result"]
    np.testing.assert_array_equal(result, factor * values)
    return bool(compilations)


@pytest.mark.skipif(sys.platform != "linux", reason="it redirects the cache by XDG_CACHE_HOME")
def test_later_process_neither_traces_nor_compiles_the_solver(cache_directory):
    env = {key: value for key, value in os.environ.items() if "COMPILATION_CACHE" not in key}
    run = partial(subprocess.check_output, [sys.executable, "-c", SCRIPT], env=env, text=True)
    (is_first_compiled, first), (is_later_compiled, later) = (run().split(" ", 1) for _ in range(2))
    assert (is_first_compiled, is_later_compiled) == ("True", "False") and first == later
    assert stat.S_IMODE(cache_directory.stat().st_mode) == 0o700


def test_entry_is_specific_to_shapes_and_static_arguments(cache_directory):
    compiled = [run_new_program(*item) for item in [(3, 2), (3, 2), (4, 2), (3, 5), (3, 5)]]
    assert compiled == [True, False, True, True, False]


def test_functions_of_the_same_name_get_different_entries(cache_directory):
    device, values = jax.devices("cpu")[0], np.ones(3, np.float32)
    for factor in (2, 3):
        function = Partial(lambda values, factor=factor: factor * values)
        result = Program(apply_function, "cpu").run_on_device(device, function, values)
        np.testing.assert_array_equal(result, factor * values)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: data[:-1] + b"x", bytes.lower]
)
def test_damaged_entry_is_replaced(cache_directory, damage):
    run_new_program()
    (path,) = cache_directory.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [run_new_program(), run_new_program()] == [True, False]


def test_least_recently_used_entry_is_deleted_above_the_limit(cache_directory, monkeypatch):
    run_new_program(3)
    (path,) = cache_directory.iterdir()
    monkeypatch.setattr(program_cache, "MAX_CACHE_BYTES", 2.5 * path.stat().st_size)
    compiled = [run_new_program(size) for size in (4, 3, 5, 3, 4)]
    assert compiled == [True, False, True, False, True]


def test_unusable_directory_disables_the_cache(cache_directory):
    cache_directory.parent.write_text("a file in place of the directory")
    assert [run_new_program(), run_new_program()] == [True, True]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX permissions")
def test_directory_that_others_can_write_is_not_used(cache_directory):
    run_new_program()
    cache_directory.chmod(0o777)
    assert run_new_program()


def test_jax_option_switches_the_cache_off(cache_directory, set_jax_option):
    set_jax_option("jax_enable_compilation_cache", False)
    assert [run_new_program(), run_new_program()] == [True, True]
    assert not cache_directory.exists()


def test_configured_directory_is_used_beside_the_entries_of_jax(cache_directory, tmp_path):
    directory = tmp_path / "configured"
    env = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(directory),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    script = "import jaxglasso as jg; print(jg.glasso([[1, 0.6], [0.6, 1]], 0.1).precision)"
    run = partial(subprocess.check_output, [sys.executable, "-c", script], env=env)
    expected = run()
    (path,) = directory.glob("*/*.program")
    path.unlink()  # so that the next process loads the program from JAX's cache
    assert run() == run() == expected and not cache_directory.exists()
