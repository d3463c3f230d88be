"""The keyword options that the selection functions and the bootstrap share."""

import dataclasses
import inspect

import jax
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.sweep.options import Options

FUNCTIONS = [jg.select, jg.modular_glasso, jg.compare, jg.bootstrap, jg.tune_penalties]
LAMS = [0.05, 0.3, 0.5, 0.65, 0.8]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_signature_has_defaults_of_options(function):
    expected = {field.name: field.default for field in dataclasses.fields(Options)}
    if function is jg.tune_penalties:  # it needs samples, and runs as one program without a sweep
        del expected["n_samples"], expected["checkpoint"], expected["client"]
        del expected["model"], expected["mu"]  # only the graphical lasso has a gradient
    if function is jg.bootstrap:  # None stands for the selection's value
        expected = dict.fromkeys(expected) | {"progress": True}
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in expected} == expected


@pytest.mark.parametrize("function", [*FUNCTIONS, jg.refit])
def test_unknown_keyword_raises_type_error_with_function_name(planted, function):
    with pytest.raises(TypeError, match=rf"^{function.__name__}\(\).*'max_itr'"):
        function(planted.X, None, max_itr=10)


@pytest.mark.parametrize("create_key", [jax.random.key, jax.random.PRNGKey])
def test_prng_key_gives_same_result_as_its_integer_seed(planted, create_key):
    selection = jg.modular_glasso(planted.X, LAMS, 3, seed=create_key(7))
    expected = jg.modular_glasso(planted.X, LAMS, 3, seed=7)
    np.testing.assert_array_equal(selection.scores, expected.scores)
    assert selection.settings == expected.settings
    np.testing.assert_array_equal(
        jg.bootstrap(planted.X, 0.3, 4, seed=create_key(7)).upper,
        jg.bootstrap(planted.X, 0.3, 4, seed=7).upper,
    )


def test_split_keys_give_different_scores_and_saved_seed_reproduces_them(planted, tmp_path):
    selections = [
        jg.modular_glasso(planted.X, LAMS, 3, seed=key)
        for key in jax.random.split(jax.random.key(0))
    ]
    assert (selections[0].scores != selections[1].scores).any()
    selections[0].save(tmp_path / "selection.npz")
    seed = jg.load(tmp_path / "selection.npz").settings["seed"]
    reproduced = jg.modular_glasso(planted.X, LAMS, 3, seed=seed)
    np.testing.assert_array_equal(reproduced.scores, selections[0].scores)


def test_array_of_keys_raises(planted):
    with pytest.raises(ValueError, match="seed"):
        jg.select(planted.X, seed=jax.random.split(jax.random.key(0)))
