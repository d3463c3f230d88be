"""Run benchmark sections and print the results as Markdown."""

import argparse
import platform
from importlib.metadata import version

import jax

from benchmarks import (
    accelerator,
    analyses,
    correlations,
    criteria,
    interfaces,
    model_selection,
    models,
    planted_edges,
    resampling,
    solvers,
    startup,
    sweeps,
)
from benchmarks.peers import PEERS, find_installed_peers
from jaxglasso.execution.devices import get_cpu_count

# A section is a function of (peers, quick). The first line of its docstring is its heading.
DEFAULT_SECTIONS = {
    "paths": solvers.benchmark_paths,
    "singles": solvers.benchmark_single_fits,
    "large": solvers.benchmark_large_fit,
    "selection": sweeps.benchmark_selection,
    "startup": startup.benchmark_startup,
    "plan": accelerator.benchmark_plan,
}
OPTIONAL_SECTIONS = {
    "unseen": solvers.benchmark_unseen_workloads,
    "scaling": solvers.benchmark_scaling,
    "memory": sweeps.benchmark_memory,
    "massive": sweeps.benchmark_throughput,
    "toolbox": model_selection.benchmark_model_selection,
    "interfaces": interfaces.benchmark_interfaces,
    "analyses": analyses.benchmark_analyses,
    "criteria": criteria.benchmark_criteria,
    "models": models.benchmark_fits,
    "subjects": models.benchmark_subjects,
    "edges": planted_edges.benchmark_planted_edges,
    "correlations": correlations.benchmark_correlations,
    "resampling": resampling.benchmark_resampling,
    "calibration": resampling.benchmark_calibration,
    "gpu": accelerator.benchmark_gpu,
}
SECTIONS = DEFAULT_SECTIONS | OPTIONAL_SECTIONS
# These sections use none of the graphical lasso solvers in PEERS.
SECTIONS_WITHOUT_PEERS = {
    "gpu", "plan", "models", "subjects", "edges", "correlations", "resampling", "calibration",
    "analyses",
}  # fmt: skip


def main():
    arguments = _parse_arguments()
    _print_environment()
    requires_peers = not SECTIONS_WITHOUT_PEERS.issuperset(arguments.sections)
    peers = find_installed_peers(arguments.peers) if requires_peers else []
    for name in arguments.sections:
        run_section = SECTIONS[name]
        print(f"\n## {name}: {run_section.__doc__.splitlines()[0]}\n", flush=True)
        run_section(peers, arguments.quick)


def _parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        default=list(DEFAULT_SECTIONS),
        help=f"default: {' '.join(DEFAULT_SECTIONS)}; also: {' '.join(OPTIONAL_SECTIONS)}; or all",
    )
    parser.add_argument("--quick", action="store_true", help="use reduced problem sizes")
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=list(PEERS),
        default=list(PEERS),
        help="default: all installed",
    )
    arguments = parser.parse_args()
    if arguments.sections == ["all"]:
        arguments.sections = list(SECTIONS)
    if unknown_sections := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(
            f"unknown section: {', '.join(unknown_sections)} (choose from {', '.join(SECTIONS)})"
        )
    return arguments


def _print_environment():
    device_kind = jax.local_devices()[0].device_kind
    print(
        f"jaxglasso {version('jaxglasso')}, JAX {jax.__version__} on {device_kind}, "
        f"{get_cpu_count()} cores, Python {platform.python_version()}"
    )


if __name__ == "__main__":
    main()
