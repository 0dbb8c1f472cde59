"""Numba's compiler, without the work that buys our kernels nothing."""

from __future__ import annotations

import gc
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.functions import BaseFunction

_NEEDLESS = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "nopython_rewrites",
}
_ON_ARRAYS = {operator.getitem, operator.setitem, len}
_ON_NUMBERS = {*filter(callable, vars(operator).values()), abs, bool, int, max, min, range, np.sqrt}
_resolve, _resolved = BaseFunction.get_call_type, dict[Any, Any]()


class _Library(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        """The passes over the whole module do the same again."""
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Once, where Numba optimises twice."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Source(_Library):
    """A function that is only ever merged into its callers, and so needs no machine code."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        passes = binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Pipeline(Compiler):
    """Numba's passes, less those for features that no kernel has."""

    def define_pipelines(self) -> list[Any]:
        [manager] = super().define_pipelines()
        manager.passes = [each for each in manager.passes if each[0].name() not in _NEEDLESS]
        manager.finalize()
        return [manager]

    def compile_extra(self, func: Any) -> Any:
        kind = _Source if self.state.flags.forceinline else _Library
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        with _without_collecting(), _remembering_operators():
            return super().compile_extra(func)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, and keeps most. They go to the oldest generation."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            if not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()


@contextmanager
def _remembering_operators() -> Iterator[None]:
    """To type one addition, Numba asks dozens of templates. Its lock keeps other threads out."""
    functions: Any = BaseFunction
    before, functions.get_call_type = functions.get_call_type, _get_call_type
    try:
        yield
    finally:
        functions.get_call_type = before


def _get_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    # What makes an array is compiled with or without counting references, as its caller is.
    name, key = function.typing_key, (function, tuple(args))
    plain = name in _ON_NUMBERS and not any(isinstance(kind, types.Array) for kind in args)
    if kws or not (plain or name in _ON_ARRAYS):
        return _resolve(function, context, args, kws)
    if key not in _resolved:
        signature = _resolve(function, context, args, kws)
        _resolved[key] = signature, function.get_impl_key(signature)
    signature, function._impl_keys[signature.args] = _resolved[key]
    return signature
