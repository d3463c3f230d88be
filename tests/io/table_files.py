"""A reference table, and helpers that write it to a file and compare the result."""

import contextlib
import re

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg

REFERENCE = pd.DataFrame(
    np.random.default_rng(7).normal(20, 4, (14, 5)).round(2),
    index=[f"mouse{index}" for index in range(14)],
    columns=["alanine", "glycine", "leucine", "proline", "serine"],
)


def write_and_read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return jg.read_table(tmp_path / name, **options)


def expect_exclusion(name):
    """Require a warning that contains `name`. With None, any warning remains an error."""
    if name is None:
        return contextlib.nullcontext()
    return pytest.warns(jg.DataWarning, match=f"Excluded from .*: .*{re.escape(name)}")


def assert_table_equal(actual, expected=REFERENCE):
    """Compare the values and the names of the variables."""
    assert list(actual.columns) == list(map(str, expected.columns))
    np.testing.assert_allclose(actual.to_numpy(), expected.to_numpy(float), rtol=1e-12)
