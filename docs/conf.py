"""The Sphinx configuration. The build uses no network."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import jaxglasso

project = "jaxglasso"
release = jaxglasso.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "code"
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 3
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False

PARENT_LINK_PATTERN = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]*)[^)]*\)")


def replace_repository_links(app: Sphinx, document_name: str, source: list[str]) -> None:
    """Replace links to directories and pages outside docs/, which the site lacks, by their text.

    A link to any other existing file becomes a download, and a broken link is still reported.
    """

    def replace_link(match: re.Match) -> str:
        path = Path(app.srcdir, match[2])
        is_repository_only = path.is_dir() or (path.suffix == ".md" and path.exists())
        return match[1] if is_repository_only else match[0]

    source[0] = PARENT_LINK_PATTERN.sub(replace_link, source[0])


def skip_member(app: Sphinx, kind: str, name: str, member: Any, *_: Any) -> bool | None:
    """Skip fields, which are under Attributes, and the methods that scikit-learn generates."""
    module_name = getattr(getattr(member, "fget", member), "__module__", None) or ""
    is_method = callable(member) or isinstance(member, property | classmethod)
    return None if is_method and module_name.startswith("jaxglasso.") else True


def setup(app: Sphinx) -> None:
    """Register the hooks above."""
    app.connect("source-read", replace_repository_links)
    app.connect("autodoc-skip-member", skip_member)
