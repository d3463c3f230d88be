"""Exact screening: the components of a model's candidate edges are independent problems."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Int

from jaxglasso.models.model import Model, Penalties
from jaxglasso.utils.array_types import AnyArray, Labels

ENTRIES_PER_CHUNK = 2**16


def label_components(model: Model, S: AnyArray, penalties: Penalties) -> AnyArray:
    """Return a component label for each variable. The weights have the shape (p, p) or (1, 1)."""
    if isinstance(S, np.ndarray):
        return _label_sparse_graph(model, S, penalties)
    return _label_dense_graph(model.find_candidate_edges(S, penalties))


def _label_sparse_graph(model: Model, S: np.ndarray, penalties: Penalties) -> Labels:
    from scipy.sparse import csgraph, csr_array

    p, weights, flat_indices = S.shape[-1], penalties.weights, []
    row_count = max(ENTRIES_PER_CHUNK // p, 1)
    for start in range(0, p, row_count):
        rows = slice(start, start + row_count)
        row_penalties = penalties._replace(weights=weights[rows] if len(weights) > 1 else weights)
        is_edge = model.find_candidate_edges(S[:, rows], row_penalties)
        flat_indices.append(start * p + np.flatnonzero(is_edge))
    row, column = np.divmod(np.concatenate(flat_indices), p)
    graph = csr_array((np.ones(len(row)), column, np.searchsorted(row, np.arange(p + 1))), (p, p))
    return csgraph.connected_components(graph, directed=False)[1]


def _label_dense_graph(is_edge: Bool[Array, "p p"]) -> Int[Array, " p"]:
    """Propagate the smallest index through each component, with hooking and pointer jumping."""
    p, is_edge = len(is_edge), is_edge | is_edge.T

    def body_fun(state: tuple[Array, Array]) -> tuple[Array, Array]:
        labels = state[0]
        smallest = jnp.minimum(labels, jnp.where(is_edge, labels, p).min(axis=1))
        parents = smallest.at[labels].min(smallest)
        return parents[parents], (parents[parents] != labels).any()

    initial_state = jnp.arange(p, dtype=jnp.int32), jnp.bool_(True)
    return lax.while_loop(lambda state: state[1], body_fun, initial_state)[0]
