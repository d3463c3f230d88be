"""`SweepJob`: work that depends only on a split's index, and so can run anywhere in any order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxglasso.execution.plan import JobSize, create_plan
from jaxglasso.execution.problem import PathProblem, WarmStart
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.sweep.sources import CovarianceSource, ResampledCorrelations
from jaxglasso.utils.array_types import Record


class SweepJob(NamedTuple):
    """The matrices to solve for each split, and the statistics to keep.

    A split's record has "unconverged", "converged", and "<scorer name>.<key>" for each statistic.
    With `problem.ebic_gamma` their axis of λ has length 1, and "lam" holds the choice of each part.
    With a joint model, each statistic has an axis of the group's matrices after that of λ.
    """

    label: str  # distinguishes the sweeps that share a checkpoint
    problem: PathProblem
    source: CovarianceSource
    scorers: dict[str, Scorer]
    threshold: float = 0.0
    seed: int = 0
    format_record: Callable[[Record], Record] | None = None
    warm_starts: Sequence[WarmStart] | None = None  # for each split, if a chunk has one split

    @property
    def solved_part_count(self) -> int:
        """The number of matrices of each split that are solved."""
        return 1 + any(scorer.solves_test for scorer in self.scorers.values())

    @property
    def scored_lam_count(self) -> int:
        """The number of fits of each path that are scored."""
        return len(self.problem.lams) if self.problem.ebic_gamma is None else 1

    @property
    def uses_sample_counts(self) -> bool:
        """Whether the number of samples of each matrix is read, as by an EBIC."""
        has_selection = self.problem.ebic_gamma is not None or self.problem.pilot_lams is not None
        return has_selection or any(scorer.score_fits for scorer in self.scorers.values())

    @property
    def supports_device_correlations(self) -> bool:
        """Whether the matrices can be computed on a device."""
        return isinstance(self.source, ResampledCorrelations) and not callable(self.source.method)

    def get_size(self, split_count: int, max_threads: int | None = None) -> JobSize:
        """Return the size from which the execution plan for `split_count` splits is made."""
        source = self.source
        byte_count = (
            source.get_bytes_per_split() if isinstance(source, ResampledCorrelations) else 0
        )
        matrix_count = self.solved_part_count * self.problem.model.group_size
        return JobSize(split_count, matrix_count, byte_count, True, max_threads)

    def create_shared_problem(self, split_count: int) -> PathProblem:
        """Return `problem` with this sweep's batch size, so that smaller jobs reuse its program."""
        plan = create_plan(self.problem, self.get_size(split_count))
        return self.problem._replace(batch_size=plan.batch_size if plan.is_batched else None)

    def count_partitioned_nodes(self, split_count: int) -> int:
        """Return the total size of the networks that `split_count` splits pass to workers."""
        scorer_count = sum(scorer.score_networks is not None for scorer in self.scorers.values())
        return split_count * self.scored_lam_count * scorer_count * self.problem.p
