"""The limits of docs/architecture.md that import-linter cannot see."""

import ast
from collections import Counter
from pathlib import Path

import pytest

import kafkatui

ROOT = Path(kafkatui.__file__).parent
MODULES = {path.relative_to(ROOT): ast.parse(path.read_text()) for path in ROOT.rglob("*.py")}


def places(is_wrong, packages=None):
    return [
        f"{path}:{node.lineno}"
        for path, tree in MODULES.items()
        if packages is None or path.parts[0] in packages
        for node in ast.walk(tree)
        if is_wrong(node)
    ]


def reaches_past_the_session(node):
    if not isinstance(node, ast.Attribute) or node.attr not in ("brokers", "sources"):
        return False
    return ast.unparse(node.value).endswith("session")


def multiplies_by_a_condition(node):
    def is_condition(side):
        negation = isinstance(side, ast.UnaryOp) and isinstance(side.op, ast.Not)
        cast = isinstance(side, ast.Call) and ast.unparse(side.func) == "bool"
        return negation or cast or isinstance(side, ast.Compare)

    is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
    return is_product and (is_condition(node.left) or is_condition(node.right))


@pytest.mark.parametrize(
    ("is_wrong", "sample"),
    [
        (reaches_past_the_session, "self._session.brokers"),
        (multiplies_by_a_condition, "'s' * (count != 1)"),
        (multiplies_by_a_condition, "[note] * bool(words)"),
    ],
)
def test_these_rules_can_fail(is_wrong, sample):
    assert is_wrong(ast.parse(sample, mode="eval").body)


def test_the_faces_use_only_the_sessions_door():
    assert places(reaches_past_the_session, ("cli", "ui", "serve", "demo", "present")) == []


def test_nothing_is_multiplied_by_a_condition():
    assert places(multiplies_by_a_condition) == []


def test_each_class_name_has_one_meaning():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
