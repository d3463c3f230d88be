import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="session", autouse=True)
def temporary_compilation_cache(tmp_path_factory):
    """Redirect the cache of compiled programs from the home directory to a temporary one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def planted():
    """Return 120 samples of 26 variables in four planted modules."""
    from jaxglasso.datasets import make_modular

    return make_modular(120, sizes=[8, 7, 6, 5], c=0.6, df=300, seed=3)


@pytest.fixture
def computed_splits(monkeypatch):
    """Return a list that receives the index of each split that is computed and not loaded."""
    from jaxglasso.sweep.pipeline import SweepPipeline

    split_indices, process_chunk = [], SweepPipeline.process_chunk

    def record_chunk(pipeline, plan, splits):
        split_indices.extend(splits)
        return process_chunk(pipeline, plan, splits)

    monkeypatch.setattr(SweepPipeline, "process_chunk", record_chunk)
    return split_indices


@pytest.fixture
def accelerator_plan(monkeypatch):
    monkeypatch.setenv("JAXGLASSO_PLAN", "batched")


@pytest.fixture
def solver_calls(monkeypatch):
    """The (method, inputs) of each call of the solver."""
    from jaxglasso.execution.backend import DeviceBackend, HostBackend

    calls = []
    for backend_class in (HostBackend, DeviceBackend):

        def record_call(backend, model, method, inputs, solve=backend_class.run_solver):
            calls.append((method, inputs))
            return solve(backend, model, method, inputs)

        monkeypatch.setattr(backend_class, "run_solver", record_call)
    return calls
