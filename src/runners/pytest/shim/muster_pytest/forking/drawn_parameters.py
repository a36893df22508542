"""Finds the drawn values that only one test can reach, because they are written into its row of parameters."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

# Any other call in the row might keep the value for other tests to find.
PLAIN_CALLS = {"uuid1", "uuid4", "urandom", "token_bytes", "token_hex", "token_urlsafe", "param", "str", "hex", "dict"}


def is_one_tests_own(file: str, lines: set[int], items: list[pytest.Item]) -> bool:
    """Whether that holds for all that was drawn on these lines of a test module."""
    unexplained = set(lines)
    for function, names, rows in _tables(_parse(file)):
        drawing = [row for row in rows if lines & _lines_of(row)]
        if drawing and all(map(_is_plain, drawing)) and _each_row_is_used_once(function, names, items):
            unexplained.difference_update(*map(_lines_of, drawing))
    return not unexplained


def are_in_tables(file: str, lines: set[int]) -> bool:
    """Whether each of these lines lies in a call of `parametrize`, however many tests get what it makes."""
    calls = (node for node in ast.walk(_parse(file)) if isinstance(node, ast.Call))
    return not lines.difference(*(_lines_of(call) for call in calls if _called_name(call) == "parametrize"))


def _parse(file: str) -> ast.Module:
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.parse("")


def _lines_of(node: ast.expr) -> set[int]:
    return set(range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _tables(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, list[str], list[ast.expr]]]:
    """The function, parameter names and rows of each `parametrize` that spells its rows out."""
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _tables(node)
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        for mark in node.decorator_list:
            if not isinstance(mark, ast.Call) or _called_name(mark) != "parametrize" or len(mark.args) < 2:
                continue
            texts = (str(part.value) for part in ast.walk(mark.args[0]) if isinstance(part, ast.Constant))
            if isinstance(mark.args[1], (ast.List, ast.Tuple)):
                yield node.name, ",".join(texts).replace(",", " ").split(), mark.args[1].elts


def _is_plain(row: ast.expr) -> bool:
    return not any(
        isinstance(part, (ast.NamedExpr, ast.Starred))
        or (isinstance(part, ast.Call) and _called_name(part) not in PLAIN_CALLS)
        for part in ast.walk(row)
    )


def _each_row_is_used_once(function: str, names: list[str], items: list[pytest.Item]) -> bool:
    """A second `parametrize`, a fixture with parameters or a subclass gives a row to several tests."""
    uses: Counter[tuple[int, ...]] = Counter()
    own = set()
    for item in items:
        values = getattr(getattr(item, "callspec", None), "params", {})
        if values.keys() >= set(names):
            row = tuple(id(values[name]) for name in names)
            uses[row] += 1
            if getattr(item, "originalname", None) == function:
                own.add(row)
    return bool(own) and all(uses[row] == 1 for row in own)
