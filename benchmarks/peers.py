"""The peer implementations, and detection of those that are installed."""

import os
import subprocess
from importlib.util import find_spec
from typing import NamedTuple


class Peer(NamedTuple):
    """Another implementation of the graphical lasso."""

    package: str  # the R package or Python module
    install_command: str
    rscript: str | None = None  # the Rscript executable; None for a Python module


GLASSOFAST = Peer(
    "glassoFast",
    "conda create -p DIR -c conda-forge r-glassofast; export GLASSOFAST_RSCRIPT=DIR/bin/Rscript",
    os.environ.get("GLASSOFAST_RSCRIPT", "Rscript"),
)
PEERS = {
    "glassoFast warm": GLASSOFAST,
    "glassoFast": GLASSOFAST,
    "R glasso": Peer("glasso", "apt install r-cran-glasso", "Rscript"),
    "R huge": Peer("huge", "apt install r-cran-huge", "Rscript"),
    "pyhuge": Peer("pyhuge", "pip install pyhuge"),
    "scikit-learn": Peer("sklearn", "pip install scikit-learn"),
    "GGLasso": Peer("gglasso", "pip install gglasso"),
    "skglm": Peer("skglm", "pip install skglm"),
}


def find_installed_peers(names):
    """Return the installed peers among `names`, and print the install command of each other one."""
    installed_names = []
    for name in names:
        if _is_installed(PEERS[name]):
            installed_names.append(name)
        else:
            print(f"{name} is not installed. To install it: {PEERS[name].install_command}")
    return installed_names


def _is_installed(peer):
    if peer.rscript is None:
        return find_spec(peer.package) is not None
    try:
        command = [peer.rscript, "-e", f"library({peer.package})"]
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
