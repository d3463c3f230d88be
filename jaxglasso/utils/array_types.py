"""Shape annotations for host arrays. This module does not import JAX."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

SquareMatrix = Float[np.ndarray, "p p"]
Samples = Float[np.ndarray, "n p"]
Vector = Float[np.ndarray, " p"]
LamGrid = Float[np.ndarray, " n_lams"]
Indices = Int[np.ndarray, " k"]
Labels = Int[np.ndarray, " p"]
Record = dict[str, np.ndarray[Any, Any]]
VariableName = str | int

# A NumPy array on the host, or a JAX array on a device. A function that takes one calls only the
# array's own namespace, so one implementation serves both.
AnyArray = Any
