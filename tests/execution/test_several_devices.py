"""Four CPU devices give the result of one."""

import os
import subprocess
import sys

import numpy as np
import pytest

import jaxglasso as jg
from tests.execution.checks import LAMS, use_cpu_plan

CRITERIA = ["codelength", "contrast", "likelihood"]
SCRIPT = f"""
import os, sys, jax, numpy as np
jax.config.update("jax_num_cpu_devices", 4)
import jaxglasso as jg
from jaxglasso.execution.backend import DeviceBackend, HostBackend
from tests.execution import checks

used_devices = set()
for backend_class in HostBackend, DeviceBackend:
    def record_devices(backend, model, method, inputs, solve=backend_class.run_solver):
        for matrices in inputs.S, *inputs.history[:3]:
            assert isinstance(matrices, np.ndarray) or not matrices.is_fully_replicated
        solution = solve(backend, model, method, inputs)
        shards = getattr(solution.precision, "addressable_shards", [backend])
        assert len(shards) == 1 or not solution.precision.is_fully_replicated
        used_devices.update(shard.device for shard in shards)
        return solution
    backend_class.run_solver = record_devices

directory = sys.argv[1]
X = np.load(f"{{directory}}/X.npy")
for name, selection in jg.compare(X, {CRITERIA}, checks.LAMS, 7).items():
    selection.save(f"{{directory}}/{{name}}")
assert len(used_devices) == 4, used_devices
if os.environ["JAXGLASSO_PLAN"] == "batched":
    checks.assert_hard_elements_are_retried()
"""


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
@pytest.mark.parametrize("plan", ["paths", "batched"])
def test_four_device_scores_match_single_device(planted, tmp_path, pytestconfig, plan):
    np.save(tmp_path / "X.npy", planted.X)
    environment = os.environ | {"JAXGLASSO_PLAN": plan, "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    subprocess.run(command, check=True, env=environment, cwd=pytestconfig.rootpath, timeout=400)
    with use_cpu_plan():
        expected_selections = jg.compare(planted.X, CRITERIA, LAMS, 7)
    for name, expected in expected_selections.items():
        selection = jg.load(tmp_path / name)
        assert selection.lam == expected.lam and (selection.labels == expected.labels).all()
        tolerance = 1e-6 if plan == "paths" else 2e-3
        np.testing.assert_allclose(selection.scores, expected.scores, atol=tolerance)
