import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import jaxglasso as jg
from tests.plot.inspection import NAMES


@pytest.fixture(scope="session")
def frame(planted):
    return pd.DataFrame(planted.X * (-1) ** np.arange(26), columns=NAMES)


@pytest.fixture(scope="session")
def selection(frame):
    return jg.select(frame)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def ax():
    """Axes that are rendered after the test, which fails if a name is parsed as mathtext."""
    figure, ax = pyplot.subplots()
    yield ax
    figure.draw_without_rendering()
