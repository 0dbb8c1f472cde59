"""Expanding xacro without letting the file run code.

xacro hands its ${...} and $(eval ...) to Python's `eval`, behind a check of names that is not a
sandbox. So each expansion uses its own copy of the xacro module, with another evaluator in it:
arithmetic, comparisons, containers, and the functions and methods listed here.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Iterator, Mapping
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from brachis.errors import FileError
from brachis.extras import require

SYNTAX = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Call),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.keyword),
    *(ast.List, ast.Tuple, ast.Dict, ast.Set, ast.ListComp, ast.comprehension),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)
METHODS = {
    str: "split join strip lstrip rstrip lower upper replace startswith endswith find count",
    list: "index count pop append",
    dict: "get keys values items",
}
# Of xacro's `python.` functions, these reach the interpreter's own objects.
WITHHELD = ("type", "vars")
LARGEST_WHOLE_POWER = 64


def expand(
    path: Path, package: Callable[[str], Iterator[Path]], arguments: Mapping[str, object]
) -> str:
    """The XML that a xacro file stands for. `package` yields the folders that $(find) may mean."""
    spec: Any = require("xacro", "ros").__spec__
    xacro: Any = module_from_spec(spec)
    spec.loader.exec_module(xacro)
    for name in WITHHELD:
        del xacro._global_symbols["python"][name]
    values = {name: str(value) for name, value in arguments.items()}

    def find(name: str) -> str:
        for folder in package(name):
            return str(folder)
        raise ValueError(f"package {name!r} is not found; give packages={{name: folder}}")

    def argument(name: str) -> str:
        if name not in values:
            raise ValueError(f"argument {name!r} has no default; give arguments={{name: value}}")
        return values[name]

    commands: dict[str, Callable[..., str]] = {
        "find": find,
        "find-pkg-share": find,
        "arg": argument,
        "env": lambda name: os.environ[name],
        "optenv": lambda name, *default: os.environ.get(name, " ".join(default)),
        "dirname": lambda: str(Path(xacro.filestack[-1]).parent),
        "cwd": lambda: str(Path.cwd()),
    }

    def substitute(written: str) -> str:
        command, *rest = written[2:-1].split(maxsplit=1)
        if command == "eval":
            typed = {name: xacro.Table._eval_literal(value) for name, value in values.items()}
            known = xacro._global_symbols | typed | commands | {"arg": typed.__getitem__}
            return str(evaluate("".join(rest), known))
        if command not in commands:
            raise ValueError(f"{written} is not one of eval, {', '.join(commands)}")
        return commands[command](*"".join(rest).split())

    xacro.safe_eval, xacro.eval_extension = evaluate, substitute
    try:
        return xacro.process_file(str(path.absolute()), mappings=values).toxml()
    except Exception as error:  # an expression in the file can raise anything
        place = xacro.filestack[-1] if xacro.filestack else path
        raise FileError(f"Cannot expand the xacro in {place}: {error}") from None


def evaluate(expression: str, symbols: Mapping[str, Any]) -> Any:
    """The value of one of xacro's expressions."""
    tree = ast.parse(expression.strip(), mode="eval")
    names = {}
    for node in ast.walk(tree):
        if not isinstance(node, SYNTAX):
            raise ValueError(f"{type(node).__name__} is not allowed in an expression")
        if isinstance(node, ast.Name):
            if node.id.startswith("__"):
                raise ValueError(f"the name {node.id} is not allowed in an expression")
            if node.id in symbols:
                names[node.id] = symbols[node.id]
    code = compile(ast.fix_missing_locations(_Guards().visit(tree)), "<xacro>", "eval")
    return eval(code, names | {"__builtins__": {}, "__member": _member, "__power": _power})


class _Guards(ast.NodeTransformer):
    """Turns `a.b` and `a ** b` into calls of `_member` and `_power`."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        arguments = [self.visit(node.value), ast.Constant(node.attr)]
        return ast.Call(ast.Name("__member", ast.Load()), arguments, [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            return ast.Call(ast.Name("__power", ast.Load()), [node.left, node.right], [])
        return node


def _member(owner: Any, name: str) -> Any:
    for kind, methods in METHODS.items():
        if isinstance(owner, kind) and name in methods.split():
            return getattr(owner, name)
    if isinstance(owner, dict) and name in owner:
        return owner[name]
    raise ValueError(f".{name} does not exist, or is not allowed in an expression")


def _power(base: Any, exponent: Any) -> Any:
    # Whole numbers would grow without end where floats overflow.
    small = max(abs(base), abs(exponent)) <= LARGEST_WHOLE_POWER or isinstance(base, float)
    return (base if small else float(base)) ** exponent
