"""Only the adapter may use or override mrjob's private names, so a new mrjob means rereading one file."""

import ast
from glob import glob
from pathlib import Path

import mrjob
import pytest

import shardtag

PACKAGE = Path(shardtag.__file__).parent
ADAPTER = "jobs/runners/mrjob_adapter.py"
# Elsewhere a name that mrjob also has is a coincidence, since no object of mrjob's leaves these.
SOURCES = [
    name
    for place in ("jobs/**/*", "emr/*", "cli/jobs")
    for name in glob(f"{place}.py", root_dir=PACKAGE, recursive=True)
]


def private_names(path):
    """The private attributes, methods and imports in a file. Its own plain functions and variables do not count."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ClassDef):
            names.update(method.name for method in node.body if isinstance(method, ast.FunctionDef))
    return {name for name in names if name.startswith("_") and not name.endswith("__")}


@pytest.fixture(scope="module")
def mrjobs_names():
    return set().union(*map(private_names, Path(mrjob.__file__).parent.glob("*.py"))) - {"_exit"}  # os's


def test_only_the_adapter_uses_mrjobs_private_names(mrjobs_names):
    used = {name: private_names(PACKAGE / name) & mrjobs_names for name in SOURCES}
    assert "_opts" in used.pop(ADAPTER)
    assert {name: found for name, found in used.items() if found} == {}


def test_mrjob_is_imported_only_where_that_test_looks():
    for name in glob("**/*.py", root_dir=PACKAGE, recursive=True):
        text = (PACKAGE / name).read_text("utf-8")
        assert name in SOURCES or ("from mrjob" not in text and "import mrjob" not in text), name


def test_mrjob_has_every_method_that_the_adapter_overrides(mrjobs_names):
    methods = {
        node.name for node in ast.walk(ast.parse((PACKAGE / ADAPTER).read_bytes())) if isinstance(node, ast.FunctionDef)
    }
    assert methods & private_names(PACKAGE / ADAPTER) <= mrjobs_names
