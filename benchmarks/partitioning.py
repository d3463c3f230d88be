"""The Infomap time that is added to a peer's solver time."""

import numpy as np

import jaxglasso as jg
from benchmarks.measurement import time_function
from jaxglasso.execution.devices import get_cpu_count
from jaxglasso.networks.network import convert_to_network
from jaxglasso.networks.partition import find_partition


def measure_infomap_seconds(S, lams):
    """Time Infomap on the fit of each matrix of the stack `S` at each of `lams`.

    Return the serial time divided by the core count, which assumes ideal parallel scaling.
    """
    n_variables = S.shape[-1]
    precisions = np.asarray(jg.glasso_path(S, lams).precision).reshape(-1, n_variables, n_variables)
    names = list(range(n_variables))
    networks = [convert_to_network(precision, names, threshold=0.0) for precision in precisions]
    timing = time_function(lambda: [find_partition(network, seed=0) for network in networks], 0)
    return timing.first_seconds / get_cpu_count()
