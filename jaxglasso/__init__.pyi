from . import datasets, plot
from .analysis.bootstrap import BootstrapResult, bootstrap
from .analysis.comparison import ComparisonResult, compare_networks
from .analysis.eigengenes import compute_eigengenes
from .analysis.stability import StabilityResult, compute_stability
from .api import glasso, glasso_path, refit
from .covariance.correlation import correlation, nearest_correlation, nonparanormal
from .estimators import GraphicalLasso, GraphicalLassoCV, ModularGraphicalLasso
from .execution.fit import Fit, LatentFit
from .io.tables import read_table
from .model_fits import fit_joint_glasso, fit_latent_glasso
from .models.fit_batch import FitBatch
from .models.metrics import held_out_loss, regression_coefficients, regression_error
from .neighborhood_selection import NeighborhoodSelectionResult, meinshausen_buhlmann
from .networks.centrality import compute_centrality
from .networks.module_detection import detect_modules
from .networks.network import Network
from .selection.criteria.ebic import EBIC
from .selection.criteria.likelihood import Likelihood
from .selection.criteria.stars import StARS
from .selection.criterion import Criterion
from .selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from .selection.joint import select_joint
from .selection.joint_result import JointSelection
from .selection.result import Selection, load
from .selection.select import compare, modular_glasso, select
from .selection.tuning import TuningResult, tune_penalties
from .solvers.solution import Status
from .sweep.scorer import Scorer
from .utils.convergence_warning import ConvergenceWarning
from .utils.errors import DataWarning

__version__: str
__all__ = [
    "BootstrapResult",
    "ComparisonResult",
    "ConvergenceWarning",
    "Criterion",
    "CriterionResult",
    "CurveLabels",
    "DataWarning",
    "EBIC",
    "Fit",
    "FitBatch",
    "GraphicalLasso",
    "GraphicalLassoCV",
    "JointSelection",
    "LatentFit",
    "Likelihood",
    "ModularGraphicalLasso",
    "NeighborhoodSelectionResult",
    "Network",
    "Scorer",
    "Selection",
    "StARS",
    "StabilityResult",
    "Status",
    "SweepStatistics",
    "TuningResult",
    "bootstrap",
    "compare",
    "compare_networks",
    "compute_centrality",
    "compute_eigengenes",
    "compute_stability",
    "correlation",
    "datasets",
    "detect_modules",
    "fit_joint_glasso",
    "fit_latent_glasso",
    "glasso",
    "glasso_path",
    "held_out_loss",
    "load",
    "meinshausen_buhlmann",
    "modular_glasso",
    "nearest_correlation",
    "nonparanormal",
    "plot",
    "read_table",
    "refit",
    "regression_coefficients",
    "regression_error",
    "select",
    "select_joint",
    "tune_penalties",
]
