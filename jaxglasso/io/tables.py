"""`read_table`: from a file to a numeric DataFrame of samples by variables."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jaxglasso.utils.errors import DataWarning, emit_warning

if TYPE_CHECKING:
    import pandas as pd

    from jaxglasso.io.annotations import Annotation
    from jaxglasso.io.data_selection import ReadOptions

MAX_REPORTED_EXCLUSIONS = 30  # in the warning


def read_table(
    path: str | os.PathLike,
    transpose: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
    groups: str | None = None,
    *,
    na_values: Iterable[str | float] | str | float | None = None,
    columns: Iterable[str] | str | None = None,
    exclude: Iterable[str] | str | None = None,
    covariates: Iterable[str] | str | None = None,
    condition: str | None = None,
) -> "pd.DataFrame":
    """Read a table of samples from delimited text, GCT, a GEO matrix, Parquet, xlsx or .npy.

    The encoding, delimiter, number format, title lines, header and row names are detected.
    Columns of text or identifiers, and rows of totals or other statistics, are excluded.

    Parameters
    ----------
    path : str or path-like
        The file, as a local path or an fsspec URL such as ``s3://bucket/table.csv``. The suffixes
        .parquet, .pq, .xlsx, .xlsm and .npy select those formats. Any other file is read as text,
        after decompression if its suffix is .gz.
    transpose : bool, default=False
        Whether the file has variables in its rows and samples in its columns. GCT files and GEO
        series matrices always do, whatever this value.
    header : bool or None, default=None
        Whether the first row of a text file or sheet contains names. With None, it does if it
        consists of words or distinct integers, or starts with the heading of the row names.
    sheet : str or None, default=None
        The name of the sheet to read. Required if a workbook has several sheets with numbers.
    groups : str or None, default=None
        The name of a column of group labels, which is then not a variable. With `transpose`, this
        option, `covariates` and `condition` name rows of the file.
    na_values : list of str or float, or None, default=None
        Values that denote a missing cell, in addition to an empty cell, NA and similar tokens.
        Numbers match by value, so -99 and "-99" both match -99.0. Other text matches exactly.
    columns : list of str or None, default=None
        The variables to read, in this order, even if they look like identifiers. With None, all
        numeric columns. With `transpose`, names of rows select variables, and names of the file's
        columns select samples.
    exclude : list of str or None, default=None
        The names of columns or rows to omit.
    covariates : list of str or None, default=None
        The names of columns of numbers or text, which are then not variables.
    condition : str or None, default=None
        The name of a column that assigns each sample to a condition, and is then not a variable.

    Returns
    -------
    pandas.DataFrame of shape (n_samples, n_variables)
        The float64 values, with NaN for missing cells and the sample names as the index.
        ``attrs["excluded"]`` describes each column or row that is not data. With `groups`,
        ``attrs["groups"]`` lists the label of each sample, or None for an empty cell.
        ``attrs["condition"]`` is such a list too. ``attrs["covariates"]`` maps each name to a list
        of text, Booleans, integers or floats, and can be passed as `covariates` to `select`.

    Raises
    ------
    ValueError
        If the file is corrupt, has no numeric column or more than 100,000 variables, a row has
        the wrong length, a cell among numbers is not a number, a separator or the first row is
        ambiguous, or an option names a sheet or column that is not in the file.
    OSError
        If the file cannot be opened.

    Warns
    -----
    DataWarning
        If a column or row is excluded that no option names, other than ordinary row names, or
        a column or row that may contain labels is kept.

    Examples
    --------
    >>> import pathlib
    >>> import tempfile
    >>> import jaxglasso as jg
    >>> lines = ["id;height;weight;site", "a;1,62;55,5;north", "b;1,80;-99;south"]
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "table.csv")
    ...     _ = path.write_text("\\n".join(lines))
    ...     table = jg.read_table(path, na_values=[-99], exclude=["site"])
    >>> table
       height  weight
    a    1.62    55.5
    b    1.80     NaN
    >>> table.attrs["excluded"]
    ['id (row names)', 'site (exclude)']
    """
    # Importing this module must not import pandas or pyarrow, which are slow to load.
    import pandas as pd

    from jaxglasso.io.annotations import describe_missing_tokens
    from jaxglasso.io.cells import check_variable_count
    from jaxglasso.io.conversion import convert_to_array, mark_missing_text
    from jaxglasso.io.data_selection import ReadOptions
    from jaxglasso.io.formats import read_cells, report_read_errors
    from jaxglasso.io.table_location import locate_table

    missing_tokens = _convert_to_strings(na_values)
    requested = None if columns is None else _convert_to_strings(columns)
    if requested == []:
        raise ValueError("columns is empty. Name at least one variable, or pass None.")
    covariate_names = tuple(dict.fromkeys(_convert_to_strings(covariates)))
    options = ReadOptions(
        requested, _convert_to_strings(exclude), header, groups, covariate_names, condition
    )
    with report_read_errors(path):
        cells, block = read_cells(path, transpose, sheet)
        mark_missing_text(cells, missing_tokens)
        transpose = transpose or (block is not None and block.has_variables_in_rows)
        selection, annotations = locate_table(cells, block, transpose, options, missing_tokens)
        check_variable_count(len(selection.rows if transpose else selection.columns), transpose)
        X = convert_to_array(cells, selection, missing_tokens, transpose)
        attributes = _convert_annotations(annotations, options)

    table = pd.DataFrame(X, selection.row_names, selection.column_names, copy=False)
    table = table.T if transpose else table
    table.attrs = {"excluded": list(map(str, selection.exclusions)), **attributes}
    _warn_of_exclusions(path, [str(item) for item in selection.exclusions if not item.is_expected])
    messages = list(selection.warning_messages)
    for name, annotation in annotations.items():
        if name == condition or name in covariate_names:
            messages += describe_missing_tokens(annotation)
    for message in messages:
        emit_warning(f"{path}: {message}", DataWarning)
    return table


def _convert_annotations(
    annotations: dict[str, "Annotation"], options: "ReadOptions"
) -> dict[str, Any]:
    """Return the entries of `attrs`. They are lists, because pandas compares and copies them."""
    attributes: dict[str, Any] = {}
    if options.groups is not None:
        attributes["groups"] = [label or None for label in annotations[options.groups].get_text()]
    if options.condition is not None:
        attributes["condition"] = annotations[options.condition].convert_to_labels()
    for name in options.covariates:
        annotations[name].check_words_among_numbers()
        attributes.setdefault("covariates", {})[name] = annotations[name].convert_to_values()
    return attributes


def _convert_to_strings(items: object) -> list[str]:
    """Return a list of strings from None, one value or several values."""
    if items is None:
        return []
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [items]
    return [str(item).strip() for item in items]


def _warn_of_exclusions(path: str | os.PathLike, descriptions: list[str]) -> None:
    if not descriptions:
        return
    text = ", ".join(descriptions[:MAX_REPORTED_EXCLUSIONS])
    if len(descriptions) > MAX_REPORTED_EXCLUSIONS:
        text += f" and {len(descriptions) - MAX_REPORTED_EXCLUSIONS} more"
    emit_warning(
        f"Excluded from {path}: {text}. To select the variables explicitly, use --columns "
        "(columns=) or --exclude (exclude=).",
        DataWarning,
    )
