"""Numpydoc validation of every public function, class, method and attribute."""

import inspect
import re
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString, get_doc_object
from numpydoc.validate import validate

import jaxglasso

API_REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "api.rst"
IGNORED_CHECKS = {
    "ES01",  # an extended summary is optional
    "SA01",  # "See Also" is optional
    "GL01",  # the summary starts on the line of the opening quotes
}
IGNORED_MEMBER_CHECKS = {"EX01"}  # the example is in the docstring of the class
IGNORED_CLASS_CHECKS = {"PR01"}  # `find_undocumented_fields` also accepts an Attributes entry


def is_defined_in_package(value):
    return (getattr(value, "__module__", None) or "").startswith("jaxglasso.")


def list_public_objects():
    """Return the exported functions and classes, by qualified name."""
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (jaxglasso, jaxglasso.plot, jaxglasso.datasets)
        for name in getattr(module, "__all__", dir(module))
        if not name.startswith("_")
        and callable(getattr(module, name))
        and is_defined_in_package(getattr(module, name))
        and getattr(module, name).__module__.startswith(module.__name__)
    }


def list_public_members(class_object):
    """Return this package's public methods and properties, unless they inherit a docstring."""
    return {
        name: member
        for name, member in inspect.getmembers(class_object)
        if not name.startswith("_")
        and (inspect.isroutine(member) or isinstance(member, property))
        and is_defined_in_package(getattr(member, "fget", member))
        and (member.__doc__ or not inspect.getdoc(member))
    }


def list_numpydoc_errors(value, ignored_checks):
    errors = validate(get_doc_object(value))["errors"]
    return [f"{code}: {text}" for code, text in errors if code not in ignored_checks]


def find_undocumented_fields(class_object):
    """Return the constructor's parameters that are in neither Parameters nor Attributes."""
    if issubclass(class_object, Warning | jaxglasso.Status):
        return []
    docstring = NumpyDocString(inspect.getdoc(class_object) or "")
    entries = docstring["Parameters"] + docstring["Attributes"]
    documented_names = {name for entry in entries if entry.desc for name in entry.name.split(", ")}
    return sorted(inspect.signature(class_object).parameters.keys() - documented_names)


def list_docstring_errors(value):
    if not inspect.isclass(value):
        return list_numpydoc_errors(value, IGNORED_CHECKS)
    errors = list_numpydoc_errors(value, IGNORED_CHECKS | IGNORED_CLASS_CHECKS)
    errors += [f"{name} is not documented" for name in find_undocumented_fields(value)]
    for name, member in list_public_members(value).items():
        member_errors = list_numpydoc_errors(member, IGNORED_CHECKS | IGNORED_MEMBER_CHECKS)
        errors += [f"{name}: {error}" for error in member_errors]
    return errors


PUBLIC_OBJECTS = list_public_objects()


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_public_docstring_is_valid(name):
    errors = list_docstring_errors(PUBLIC_OBJECTS[name])
    assert not errors, "\n".join(errors)


def test_api_reference_lists_every_public_name():
    listed_names = re.findall(r"^   ([\w.]+)$", API_REFERENCE_PATH.read_text("utf-8"), re.M)
    assert {f"jaxglasso.{name}" for name in listed_names} == set(PUBLIC_OBJECTS)


@pytest.mark.parametrize(
    ("value", "old_text", "new_text", "expected_error"),
    [
        (jaxglasso.select, "\nseed : ", "\nrandom_state : ", "PR01"),
        (jaxglasso.glasso, "Examples\n--------\n", "", "EX01"),
        (jaxglasso.Fit, "\ngap : ", "\nduality_gap : ", "gap is not documented"),
    ],
)
def test_incomplete_docstring_is_reported(value, old_text, new_text, expected_error, monkeypatch):
    monkeypatch.setattr(value, "__doc__", inspect.getdoc(value).replace(old_text, new_text))
    assert any(error.startswith(expected_error) for error in list_docstring_errors(value))


def test_method_without_docstring_is_reported(monkeypatch):
    monkeypatch.setattr(jaxglasso.Network.edges, "__doc__", None)
    assert list_docstring_errors(jaxglasso.Network)[0].startswith("edges: GL08")
