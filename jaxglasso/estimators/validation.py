"""The input validation that the estimators share."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from jaxglasso.utils.array_types import Samples


def validate_samples(estimator: Any, X: Any, **check_params: Any) -> Samples:
    """Return `X` as a float64 array, and record its feature count and names on `estimator`."""
    check_params |= {"dtype": np.float64, "ensure_min_features": 2, "ensure_min_samples": 2}
    return np.asarray(validate_data(estimator, X, **check_params))
