"""Every public name has a numpydoc docstring that matches its signature, and an API entry."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest
from numpydoc.validate import validate

import sklearn_rer

# numpydoc's codes for faults of substance. The others are about layout and optional sections.
FAULTS = {
    "GL06",  # an unknown section
    "GL07",  # sections out of order
    "GL08",  # no docstring
    "SS01",  # no summary
    "PR01",  # a parameter that is not documented
    "PR02",  # a documented parameter that does not exist
    "PR03",  # parameters out of order
    "PR04",  # a parameter without a type
    "PR07",  # a parameter without a description
    "PR10",  # no space before the colon, which makes the type part of the name
    "RT01",  # a result that is not documented
}


def public_objects():
    """Map a path to each name that a public module exports."""
    found = [m.name for m in pkgutil.walk_packages(sklearn_rer.__path__, "sklearn_rer.")]
    modules = [importlib.import_module(m) for m in ["sklearn_rer", *found] if "._" not in m]
    paths = {}
    for module in modules:
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                paths.setdefault(value, f"{module.__name__}.{name}")
    return {path: value for value, path in paths.items()}


def own_methods(cls):
    """The public methods that this package wrote, inherited ones included."""
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        module = getattr(method, "__module__", None) or ""
        if not name.startswith("_") and module.startswith("sklearn_rer."):
            yield name, method


PUBLIC = public_objects()
CALLABLES = {path: v for path, v in PUBLIC.items() if inspect.isclass(v) or inspect.isfunction(v)}
CALLABLES |= {
    f"{path}.{name}": method
    for path, value in PUBLIC.items()
    if inspect.isclass(value)
    for name, method in own_methods(value)
}


@pytest.mark.parametrize("path", CALLABLES)
def test_docstring_matches_signature(path):
    assert [error for error in validate(path)["errors"] if error[0] in FAULTS] == []


def test_api_page_lists_every_public_name():
    listed = (Path(__file__).parents[1] / "docs" / "api.rst").read_text("utf-8").split()
    assert [path for path in PUBLIC if path.rpartition(".")[2] not in listed] == []
