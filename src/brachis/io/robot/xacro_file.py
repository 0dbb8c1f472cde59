"""Expanding xacro without letting the file run code.

xacro hands its ${...} and $(eval ...) to Python's `eval`, behind a check of names that is not a
sandbox. So each expansion uses its own copy of the xacro module, with another evaluator in it:
arithmetic, comparisons, containers, and the functions and methods listed here. The copy has no
`eval` of its own, so a version that went round ours would fail, and run nothing.
"""

from __future__ import annotations

import ast
import builtins
import math
import os
import re
from collections.abc import Callable, Mapping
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
# The functions of xacro's that an expression may call, beside all of `math`. Its `type` and `vars`
# reach the interpreter's own objects, and so might one that a later version adds.
FUNCTIONS = (
    "True False abs all any bool complex dict divmod enumerate filter float frozenset hash int "
    "isinstance issubclass len list map max min ord range repr reversed round set slice sorted str "
    "sum tuple zip abs_filename arg dotify error fatal load_yaml message print_location tokenize "
    "warning"
)
NAMESPACES = ("math", "python", "xacro")
# The parts of xacro that evaluate nothing.
HELPERS = ("cli", "color", "xmlutils")
CHANGED = "This version of xacro cannot be kept from running code. Install xacro 2.2."
LARGEST_WHOLE_POWER = 64


def expand(
    path: Path, package: Callable[[str], Path | None], arguments: Mapping[str, str]
) -> tuple[str, set[str]]:
    """The XML that a xacro file stands for, and the names of the arguments that it asks for."""
    xacro, values = _guarded_copy(), _Watched(arguments)

    def find(name: str) -> str:
        if (folder := package(name)) is None:
            raise ValueError(
                f"package {name!r} is not found. "
                "Name its folder or workspace, with packages= or --package."
            )
        return str(folder)

    def argument(name: str) -> str:
        if name not in values:
            raise ValueError(
                f"argument {name!r} has no default. Give it, with arguments= or --arg {name}=VALUE."
            )
        return values[name]

    def variable(name: str) -> str:
        if name not in os.environ:
            raise ValueError(f"the environment variable {name} is not set.")
        return os.environ[name]

    commands: dict[str, Callable[..., str]] = {
        "find": find,
        "find-pkg-share": find,
        "arg": argument,
        "env": variable,
        "optenv": lambda name, *default: os.environ.get(name, " ".join(default)),
        "dirname": lambda: str(Path(xacro.filestack[-1]).parent),
        "cwd": lambda: str(Path.cwd()),
    }

    def substitute(written: str) -> str:
        command, *rest = written[2:-1].split(maxsplit=1)
        if command == "eval":
            values.asked |= set(re.findall(r"\w+", written)) & values.keys()
            typed = {name: xacro.Table._eval_literal(value) for name, value in values.items()}
            known = xacro._global_symbols | typed | commands | {"arg": typed.__getitem__}
            return str(evaluate("".join(rest), known))
        if command not in commands:
            raise ValueError(f"{written} is not one of eval, {', '.join(commands)}")
        return commands[command](*"".join(rest).split())

    xacro.eval_extension = substitute
    try:
        return xacro.process_file(str(path.absolute()), mappings=values).toxml(), values.asked
    except Exception as error:  # an expression in the file can raise anything
        place = xacro.filestack[-1] if xacro.filestack else path
        raise FileError(f"Cannot expand the xacro in {place}: {error}") from None


class _Watched(dict[str, str]):
    """Arguments that remember which of them are `asked` for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


def _guarded_copy() -> Any:
    """The xacro module, with `evaluate` as its only way to evaluate anything."""

    def refuse(*_: object, **__: object) -> None:
        raise FileError(CHANGED)

    def guarded_import(name: str, scope: Any, local: Any, names: Any, level: int) -> Any:
        own = level or name.partition(".")[0] == "xacro"
        if (own and name not in HELPERS) or name == "builtins":
            refuse()
        return __import__(name, scope, local, names, level)

    spec: Any = require("xacro", "ros").__spec__
    xacro: Any = module_from_spec(spec)
    xacro.__builtins__ = vars(builtins) | dict.fromkeys(("eval", "exec", "compile"), refuse)
    xacro.__builtins__["__import__"] = guarded_import
    spec.loader.exec_module(xacro)
    if not {"safe_eval", "eval_extension", "_global_symbols", "filestack"} <= vars(xacro).keys():
        refuse()
    allowed = {*FUNCTIONS.split(), *NAMESPACES, *vars(math)}
    symbols = xacro._global_symbols
    for table in (symbols, *(symbols.get(name, {}) for name in NAMESPACES)):
        for name in table.keys() - allowed:
            del table[name]
    xacro.safe_eval = evaluate
    return xacro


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
