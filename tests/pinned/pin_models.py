"""Write models.json: solutions from GGLasso 0.3.1 and CVXPY 1.10 for the rows of X.txt."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np

LAM, LAM_JOINT, MU, SAMPLE_COUNTS = 0.1, 0.08, 0.4, [10, 20, 60]
DIRECTORY = Path(__file__).parent


def solve_with_cvxpy(S, pairs):
    """Solve a fused problem with sample weights and a penalized diagonal."""
    import cvxpy as cp

    thetas = [cp.Variable(S[0].shape, symmetric=True) for _ in S]
    weights, mask = SAMPLE_COUNTS / np.mean(SAMPLE_COUNTS), 1 - np.eye(len(S[0]))
    objective = sum(
        weight * (cp.trace(matrix @ theta) - cp.log_det(theta)) + LAM * cp.sum(cp.abs(theta))
        for weight, matrix, theta in zip(weights, S, thetas, strict=True)
    )
    for first, second in pairs:
        objective += LAM_JOINT * cp.sum(cp.abs(cp.multiply(mask, thetas[first] - thetas[second])))
    cp.Problem(cp.Minimize(objective)).solve("SCS", eps=1e-9, max_iters=200_000)
    return np.array([theta.value for theta in thetas])


def main():
    from gglasso.solver.admm_solver import ADMM_MGL
    from gglasso.solver.single_admm_solver import ADMM_SGL

    X = np.loadtxt(DIRECTORY / "X.txt")
    S, identity = np.array([np.corrcoef(X[k::3].T) for k in range(3)]), np.eye(X.shape[1])
    options = {"tol": 1e-11, "rtol": 1e-11, "max_iter": 20_000}
    solutions = {
        name: ADMM_MGL(S, LAM, LAM_JOINT, penalty, identity + 0 * S, **options)[0]["Theta"]
        for name, penalty in (("group", "GGL"), ("temporal", "FGL"))
    }
    solutions["fused"] = solve_with_cvxpy(S, combinations(range(3), 2))
    latent = ADMM_SGL(np.corrcoef(X.T), LAM, identity, latent=True, mu1=MU, **options)[0]
    solutions |= {"sparse": latent["Theta"], "low_rank": latent["L"]}
    content = {name: (value.round(7) + 0.0).tolist() for name, value in solutions.items()}
    (DIRECTORY / "models.json").write_text(json.dumps(content, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
