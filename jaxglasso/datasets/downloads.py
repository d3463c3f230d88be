"""The tables of Neuman et al. 2024, which are downloaded, verified and cached."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

DATASET_BASE_URL = (
    "https://raw.githubusercontent.com/magnusneuman/Modular-GLASSO/"
    "c01e7beab13179cc60d39d99fa4c434f77b144d1/data/"
)
SHA256_CHECKSUMS = {
    "dfCovid.csv": "a99b0d9c69fd9bbdddce4d0116d11e404f520bfdafe85c4872239d5d7a07d756",
    "cold_vsd_data.csv": "f61ab4959aa3ccbb7f269da7c1e87edf1ff3b7bbc50d31dc557ac67f1647af0d",
}
MIN_VARIANCE_PERCENTILE = 10  # COVID-19 series at or below this percentile are excluded


def fetch_covid() -> pd.DataFrame:
    """Fetch the daily COVID-19 cases of the 192 countries of Neuman et al. 2024.

    The data are from Our World in Data (CC BY 4.0). The file dfCovid.csv is read from the
    directory that the environment variable JAXGLASSO_DATA names, if it is there. Otherwise it is
    downloaded once into the user's cache directory.

    Returns
    -------
    pandas.DataFrame of shape (777, 192)
        The 7-day mean of new cases on 777 days. The column names are ISO 3166 codes.

    Raises
    ------
    OSError
        If the download fails.
    ValueError
        If the file does not have the expected SHA-256 checksum.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.datasets.fetch_covid().shape  # doctest: +SKIP
    (777, 192)
    """
    cases = _fetch_table("dfCovid.csv").select_dtypes("number")
    cases = cases.loc[:, cases.var() > 0]
    cases = cases.loc[:, cases.var() > np.percentile(cases.var(), MIN_VARIANCE_PERCENTILE)]
    return cases.loc[:, ~cases.columns.str.startswith("OWID_")]


def fetch_arabidopsis() -> pd.DataFrame:
    """Fetch the Arabidopsis gene expression data that Neuman et al. 2024 published.

    The file cold_vsd_data.csv is read from the directory that the environment variable
    JAXGLASSO_DATA names, if it is there. Otherwise it is downloaded once into the user's cache
    directory.

    Returns
    -------
    pandas.DataFrame of shape (200, 100)
        The expression of 100 genes (columns) in 200 samples under cold stress (rows).

    Raises
    ------
    OSError
        If the download fails.
    ValueError
        If the file does not have the expected SHA-256 checksum.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.datasets.fetch_arabidopsis().shape  # doctest: +SKIP
    (200, 100)
    """
    return _fetch_table("cold_vsd_data.csv")


def _fetch_table(filename: str) -> pd.DataFrame:
    """Read the file from JAXGLASSO_DATA if it is there, and otherwise from the download cache."""
    import pooch

    url, checksum = DATASET_BASE_URL + filename, SHA256_CHECKSUMS[filename]
    data_directory = os.environ.get("JAXGLASSO_DATA")
    if data_directory and (path := Path(data_directory) / filename).exists():
        if pooch.file_hash(str(path)) != checksum:
            raise ValueError(f"{path} fails its checksum. Replace it with {url}.")
    else:
        try:
            path = pooch.retrieve(url, checksum, filename, pooch.os_cache("jaxglasso"))
        except OSError as error:
            raise OSError(
                f"Could not download {url}. Without network access, copy that file to a directory "
                "and set JAXGLASSO_DATA to the directory's path."
            ) from error
    return pd.read_csv(str(path), index_col=0)
