"""The argument parser. It must not import NumPy or JAX, so that `--help` is fast."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence

from jaxglasso import __version__

CRITERION_NAMES = ["contrast", "codelength", "bayes", "likelihood", "ebic", "stars"]
CORRELATION_METHOD_NAMES = [
    "auto", "pearson", "spearman", "nonparanormal", "pairwise", "kendall", "polychoric", "clr",
]  # fmt: skip
MODEL_NAMES = ["glasso", "adaptive", "latent", "neighborhood"]
JOINT_PENALTY_NAMES = ["group", "fused", "temporal"]
MEASURE_NAMES = [
    "strength", "expected_influence", "closeness", "betweenness", "bridge_strength",
    "predictability", "harmonic_closeness",
]  # fmt: skip
TABLE_HELP = "path or URL of a text table (optionally gzipped), Parquet, xlsx or .npy"


def create_parser() -> ArgumentParser:
    """Create the parser of the commands `demo`, `run` and `compare`."""
    parser = ArgumentParser(
        prog="jaxglasso", description="Estimate a sparse network and its modules from a table."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)

    demo_parser = subparsers.add_parser("demo", help="find planted modules in synthetic data")
    _add_output_arguments(demo_parser, default_directory="demo-out")

    run_parser = subparsers.add_parser("run", help="find the network and the modules of a table")
    run_parser.add_argument("table", help=TABLE_HELP)
    _add_output_arguments(run_parser, default_directory=None)
    _add_input_arguments(run_parser, accepts_covariance=True)
    _add_joint_arguments(run_parser)

    compare_parser = subparsers.add_parser(
        "compare",
        help="test whether two groups have the same network",
        description="Test by permutation whether two groups have the same network. Give one table "
        "and --by, or a table for each group. EBIC selects λ in each permutation.",
    )
    compare_parser.add_argument("table", help=TABLE_HELP)
    compare_parser.add_argument("second_table", nargs="?", help="the table of the second group")
    _add_output_arguments(compare_parser, default_directory=None)
    _add_comparison_arguments(compare_parser)
    _add_input_arguments(compare_parser, accepts_covariance=False)

    for subparser in (demo_parser, run_parser):
        _add_criterion_arguments(subparser)
        _add_uncertainty_arguments(subparser)
    for subparser in (demo_parser, run_parser, compare_parser):
        _add_estimation_arguments(subparser)
        _add_module_arguments(subparser)
        _add_computation_arguments(subparser)
    return parser


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """Parse `argv`. A flag that only another command has is None."""
    parser = create_parser()
    arguments = parser.parse_args(argv)
    for command in ("run", "compare"):
        for name in vars(parser.parse_args([command, "", "--out", ""])):
            vars(arguments).setdefault(name, None)
    return arguments


def _add_output_arguments(parser: ArgumentParser, default_directory: str | None) -> None:
    add_argument = parser.add_argument_group("output").add_argument
    add_argument(
        "--out",
        default=default_directory,
        required=default_directory is None,
        metavar="DIR",
        help="output directory or URL"
        + (f"; default: {default_directory}" if default_directory else ""),
    )
    add_argument("--overwrite", action="store_true", help="replace other results in --out")
    add_argument(
        "--centralities",
        action="extend",
        nargs="+",
        choices=MEASURE_NAMES,
        metavar="NAME",
        help=f"some of {', '.join(MEASURE_NAMES)}; default: all, except that a large network "
        "gets no closeness or betweenness",
    )


def _add_input_arguments(parser: ArgumentParser, accepts_covariance: bool) -> None:
    add_argument = parser.add_argument_group("input").add_argument
    add_argument("--transpose", action="store_true", help="the variables are in the rows")
    add_argument("--header", action=BooleanOptionalAction, help="whether the first row has names")
    add_argument("--sheet", help="the sheet to read from a workbook that has several")
    for flag, metavar, description in (
        ("--na-values", "VALUE", "additional values that mean a missing cell, such as -99"),
        ("--columns", "NAME", "use only these variables"),
        ("--exclude", "NAME", "omit these columns or rows"),
        ("--covariates", "COLUMN", "regress out these columns of numbers or text"),
    ):
        add_argument(flag, action="extend", nargs="+", metavar=metavar, help=description)
    add_argument(
        "--groups", metavar="COLUMN", help="never split rows that have the same value in COLUMN"
    )
    if accepts_covariance:
        add_argument(
            "--n-samples",
            type=int,
            metavar="N",
            help="the table is a covariance matrix of N samples",
        )
    add_argument("--weights", metavar="TABLE", help="a matrix multiplying λ; inf forces a zero")
    add_argument(
        "--node-attributes",
        metavar="TABLE",
        help="a row for each variable, to add to nodes.csv and GraphML",
    )


def _add_joint_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("several conditions").add_argument
    add_argument(
        "--joint", metavar="COLUMN", help="estimate a network for each value of COLUMN, jointly"
    )
    add_argument(
        "--joint-penalty",
        choices=JOINT_PENALTY_NAMES,
        help="favor the same edges (group, the default), the same values (fused), or the same "
        "values in consecutive conditions (temporal)",
    )
    add_argument(
        "--lams-joint",
        type=_parse_lams,
        nargs="+",
        metavar="λ",
        help="the values of the joint penalty; default: a search",
    )
    add_argument(
        "--conditions",
        action="extend",
        nargs="+",
        metavar="VALUE",
        help="use these values of --joint, in this order; default: all",
    )


def _add_comparison_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("comparison").add_argument
    add_argument("--by", metavar="COLUMN", help="the column that assigns each row to a group")
    add_argument(
        "--conditions",
        nargs=2,
        metavar="VALUE",
        help="the two values of --by to compare, if it has more",
    )
    add_argument("--permutations", type=int, default=1000, metavar="N", help="default: 1000")
    add_argument(
        "--paired",
        action="store_true",
        help="both groups have the same subjects: matched by --groups, row name, or else order",
    )


def _add_criterion_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("criterion").add_argument
    add_argument(
        "--criterion",
        choices=CRITERION_NAMES,
        help="default: contrast; ebic for adaptive, latent and joint networks; stars for "
        "neighborhood. Neuman et al. use codelength",
    )
    add_argument(
        "--splits", type=int, metavar="N", help="default: 10, 20 for stars, none for contrast"
    )
    add_argument("--beta", type=float, help="for stars; default: 0.05")
    add_argument("--folds", type=int, help="for likelihood; default: the number of splits")


def _add_uncertainty_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("further analyses").add_argument
    add_argument(
        "--refit", action="store_true", help="add the unpenalized partial correlations to edges.csv"
    )
    add_argument(
        "--bootstrap",
        type=int,
        metavar="N",
        help="write bootstrap.csv, and add intervals to nodes.csv, from N resamples",
    )
    add_argument(
        "--reselect", action="store_true", help="for ebic: select λ again in each resample"
    )
    add_argument(
        "--stability",
        type=int,
        metavar="N",
        help="write stability.csv and the CS coefficients, from N case-dropping subsamples, "
        "such as 1000",
    )


def _add_estimation_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("estimation").add_argument
    add_argument("--model", choices=MODEL_NAMES, default="glasso", help="default: glasso")
    add_argument("--mu", type=float, help="for latent: the low-rank penalty; default: a search")
    add_argument(
        "--covariance",
        choices=CORRELATION_METHOD_NAMES,
        help="polychoric for questionnaire items, clr for counts; default: the criterion's",
    )
    add_argument(
        "--lams", type=_parse_lams, nargs="+", metavar="λ", help="default: the criterion's grid"
    )
    add_argument("--gamma", type=float, help="for ebic; default: 0.5")
    add_argument("--seed", type=int, default=0, help="default: 0")
    add_argument(
        "--threshold",
        type=float,
        default=0.0,
        help="the minimum |partial correlation| of an edge; default: 0",
    )
    add_argument("--contiguous", action=BooleanOptionalAction, help="split the rows in time order")
    add_argument(
        "--penalize-diagonal", action=BooleanOptionalAction, help="default: the criterion's"
    )


def _add_module_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("modules").add_argument
    add_argument(
        "--markov-time",
        type=float,
        metavar="T",
        help="run Infomap at this resolution; above 1, modules are fewer and larger",
    )
    add_argument("--multilevel", action="store_true", help="run Infomap with nested modules")
    add_argument("--positive-edges", action="store_true", help="run Infomap on the positive edges")
    add_argument(
        "--min-module-size",
        type=int,
        metavar="N",
        help="dissolve smaller modules into singletons",
    )


def _add_computation_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group("computation").add_argument
    add_argument("--solver", choices=["auto", "cd", "newton"], default="auto", help="default: auto")
    add_argument("--tol", type=float, help="error tolerance of partial correlations; default: 2e-4")
    add_argument("--max-iter", type=int, metavar="N", help="default: 1000")
    add_argument(
        "--dtype",
        choices=["float32", "float64"],
        help="default: float32, then float64 where needed",
    )
    add_argument(
        "--checkpoint",
        metavar="DIR",
        help="save finished splits in this directory or URL, and resume",
    )
    add_argument("--scheduler", metavar="ADDRESS", help="run the splits on this Dask cluster")


def _parse_lams(text: str) -> list[float]:
    try:
        return [float(token) for token in text.split(",") if token]
    except ValueError:
        raise ArgumentTypeError(f"expected comma-separated numbers, not {text!r}") from None
