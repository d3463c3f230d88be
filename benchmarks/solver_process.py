"""The process that times one Python solver on one shard of a stack of matrices.

Every solver penalizes the diagonal and uses its own default tolerance. The files in `directory`:

- `lam_lists` (input): one line of λ values for each path.
- `S<shard_index>` (input): `matrix_count` float64 matrices.
- `seconds<shard_index>` (output): `run_count` float64 times for each line of `lam_lists`.
- `precisions<shard_index>` (output): the float32 precision of the first matrix at each λ.

Each solver is imported in its own function, so that process time and memory exclude the others.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np


def solve_with_jaxglasso(matrices, lams):
    import jax

    import jaxglasso as jg

    if len(matrices) == len(lams) == 1:
        return [jax.block_until_ready(jg.glasso(matrices[0], lams[0])).precision]
    return np.asarray(jax.block_until_ready(jg.glasso_path(matrices, lams)).precision)[0]


def solve_with_pyhuge(S, lams):
    from pyhuge import huge

    return huge(S, lambda_=lams, method="glasso", verbose=False).icov


def solve_with_scikit_learn(S, lams):
    from sklearn.covariance import graphical_lasso

    def compute_precision(lam):
        try:
            return graphical_lasso(S + lam * np.eye(len(S)), lam)[1]
        except FloatingPointError:
            return np.full_like(S, np.nan)

    return [compute_precision(lam) for lam in lams]


def solve_with_gglasso(S, lams):
    from gglasso.solver.single_admm_solver import block_SGL

    identity = np.eye(len(S))
    return [block_SGL(S + lam * identity, lam, identity)["Theta"] for lam in lams]


def solve_with_skglm(S, lams):
    from skglm.covariance import GraphicalLasso

    identity = np.eye(len(S))
    return [
        GraphicalLasso(lam).fit(S + lam * identity, mode="precomputed").precision_ for lam in lams
    ]


PEER_SOLVERS = {
    "pyhuge": solve_with_pyhuge,
    "scikit-learn": solve_with_scikit_learn,
    "GGLasso": solve_with_gglasso,
    "skglm": solve_with_skglm,
}


def solve_paths(solver_name, matrices, lams):
    """Solve the path of each of `matrices`, and return the precisions of the first path."""
    if solver_name in PEER_SOLVERS:
        return [PEER_SOLVERS[solver_name](S, lams) for S in matrices][0]
    return solve_with_jaxglasso(matrices, lams)


def main(solver_name, directory, shard_index, n_variables, matrix_count, run_count):
    warnings.simplefilter("ignore")
    matrices = np.fromfile(directory / f"S{shard_index}")
    matrices = matrices.reshape(matrix_count, n_variables, n_variables)
    lines = (directory / "lam_lists").read_text().splitlines()
    lam_lists = [np.array(line.split(), float) for line in lines]
    if solver_name in PEER_SOLVERS:
        # Import the peer and compile its Numba functions before timing.
        PEER_SOLVERS[solver_name](np.eye(3) + 0.5, np.array([0.1]))
    seconds = []
    with (directory / f"precisions{shard_index}").open("wb") as output_file:
        for lams in lam_lists:
            for run_index in range(run_count):
                start_time = time.perf_counter()
                precisions = solve_paths(solver_name, matrices, lams)
                seconds.append(time.perf_counter() - start_time)
                if run_index == 0:
                    for precision in precisions:
                        np.asarray(precision, np.float32).tofile(output_file)
                del precisions  # excludes this result from the peak memory of the next run
    np.array(seconds).tofile(directory / f"seconds{shard_index}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
