"""A program that divides Python files into their functions' bodies, their docstrings and the rest.

It reads paths that each end in NUL. For each file it prints `part NAME DIGEST` and `span NAME FIRST LAST` lines, and
then `end HASH`. A file that does not compile has no parts.
"""

from __future__ import annotations

import ast
import hashlib
import inspect
import sys
import warnings
from collections.abc import Iterator
from types import CodeType

# As reuse/code/outline.h has them.
FRAME = ""
DOCSTRINGS = "<docstrings>"
KINDS_OF_FUNCTION = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def first_line(statement: ast.AST) -> int:
    return min(int(vars(node)["lineno"]) for node in [statement, *getattr(statement, "decorator_list", [])])


def kinds_of_functions(code: CodeType) -> Iterator[tuple[str, int]]:
    """A `yield` changes what a call returns, though the body has yet to start."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner.co_name, inner.co_flags & KINDS_OF_FUNCTION
            if not inner.co_flags & inspect.CO_OPTIMIZED:
                yield from kinds_of_functions(inner)


class Outline:
    def __init__(self, source: bytes) -> None:
        self.parts: dict[str, list[bytes]] = {DOCSTRINGS: []}
        self.spans: list[tuple[str, int, int]] = []
        self._documented: list[str] = []  # Code that only copies a docstring may still fail without one.
        self._lines = source.splitlines()
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            module = ast.parse(source)
            code = compile(module, "module", "exec", dont_inherit=True)
        self._take_docstring(module, "")
        self._take_bodies(module, "")
        encoding = [line for line in self._lines[:2] if line.lstrip().startswith(b"#") and b"coding" in line]
        rest = [ast.dump(module), list(kinds_of_functions(code)), [str(one.message) for one in warned], encoding]
        self.parts[FRAME] = [ascii([rest, self._documented]).encode()]

    def _take_docstring(
        self, node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, name: str
    ) -> None:
        docstring = ast.get_docstring(node, clean=False)
        if docstring is not None:
            self.parts[DOCSTRINGS].append(ascii((name, docstring)).encode())
            self._documented.append(name)
            del node.body[0]

    def _take_bodies(self, node: ast.AST, prefix: str) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
                name, last = prefix + child.name, child.end_lineno or len(self._lines)
                self._take_docstring(child, name)
                body = self._lines[first_line(child.body[0]) - 1 : last] if child.body else []
                self.parts.setdefault(name, []).append(b"\n".join(body))
                self.spans.append((name, first_line(child), last))
                child.body = []
            elif isinstance(child, ast.ClassDef):
                self._take_docstring(child, prefix + child.name)
                self._take_bodies(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                self._take_bodies(child, prefix)


def describe(source: bytes) -> Iterator[tuple[object, ...]]:
    try:
        outline = Outline(source)
    except (SyntaxError, ValueError, RecursionError):
        pass
    else:
        for name, pieces in outline.parts.items():
            yield "part", name, hashlib.sha256(b"\0".join(pieces)).hexdigest()[:32]
        for span in outline.spans:
            yield ("span", *span)
    yield "end", hashlib.sha256(source).hexdigest()


def main() -> None:
    for path in sys.stdin.buffer.read().split(b"\0")[:-1]:
        with open(path, "rb") as file:
            for fields in describe(file.read()):
                sys.stdout.buffer.write("\t".join(map(str, fields)).encode() + b"\n")


if __name__ == "__main__":
    main()
