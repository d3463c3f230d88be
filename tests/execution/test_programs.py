"""The number and the structure of the compiled programs."""

import re

import jax
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.execution.programs import solve_batch
from jaxglasso.models.graphical_lasso import GraphicalLasso, create_bfloat16_newton
from tests.execution import checks


def lower_for_platform(function, platform, *arguments):
    return jax.jit(function).trace(*arguments).lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.parametrize("criterion", checks.CRITERIA)
def test_selection_compiles_at_most_six_programs(accelerator_plan, criterion):
    checks.assert_selection_compiles_at_most_six_programs(criterion)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("p", [10, 50])
def test_traced_path_has_at_most_four_loops(platform, p):
    text = lower_for_platform(jg.glasso_path, platform, np.zeros((3, p, p)), np.ones(5))
    assert 0 < text.count("stablehlo.while") <= 4


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_only_conjugate_gradients_use_bfloat16(accelerator_plan, solver_calls, platform):
    jg.glasso(np.eye(3) + 0.5, 0.1)
    ((method, inputs),) = solver_calls
    assert method == create_bfloat16_newton(inputs.S.shape[-1])
    text = lower_for_platform(
        lambda inputs: solve_batch(inputs, GraphicalLasso(), method, None), platform, inputs
    )
    products = re.findall(r"dot_general.*", text)
    float32_products = [product for product in products if "bf16" not in product]
    assert len(products) - len(float32_products) == 2
    assert float32_products and all("HIGHEST" in product for product in float32_products)
