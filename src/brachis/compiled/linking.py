"""Kernels call each other through symbols, so that each is compiled once.

Numba copies a callee into every caller, and optimises and assembles it anew each time. For the
collision kernels that was over half of all compiling. Here a caller holds only a symbol's name.
"""

from __future__ import annotations

import copy
import hashlib
from importlib import import_module
from typing import Any, NamedTuple

from llvmlite import binding
from numba import types
from numba.core.registry import CPUDispatcher


class Callee(NamedTuple):
    """One signature of a kernel. `arguments` are Numba's types."""

    module: str
    name: str
    arguments: tuple[Any, ...]

    @property
    def symbol(self) -> str:
        return f"brachis.{self.name}.{hashlib.sha256(repr(self).encode()).hexdigest()[:16]}"

    def define(self) -> None:
        """Load it or compile it, which gives its symbol an address."""
        getattr(import_module(self.module), self.name).compile(self.arguments)


_defined: dict[str, Callee] = {}


def callees(library: Any) -> list[Callee]:
    """Those whose symbols a compiled kernel needs."""
    names = (function.name for function in library._final_module.functions)
    return [_defined[name] for name in names if name in _defined]


class Kernel(CPUDispatcher):
    """Numba would compile a callee anew for each constant, and for each width of integer."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        plain = map(types.unliteral, args)
        widened = (types.int64 if kind in types.signed_domain else kind for kind in plain)
        return super().get_call_template(tuple(widened), kws)


class Linked(Kernel):
    """A kernel at the top level of a module."""

    def add_overload(self, cres: Any) -> None:
        super().add_overload(cres)
        callee = Callee(self.py_func.__module__, self.py_func.__name__, cres.signature.args)
        address = cres.library.get_pointer_to_function(cres.fndesc.mangled_name)
        binding.add_symbol(callee.symbol, address)
        _defined[callee.symbol], described = callee, copy.copy(cres.fndesc)
        described.mangled_name = callee.symbol
        self.targetctx.remove_user_function(cres.entry_point)
        self.targetctx.insert_user_function(cres.entry_point, described)
