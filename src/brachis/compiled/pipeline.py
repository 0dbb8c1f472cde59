"""Numba's compiler, without the work that buys our kernels nothing."""

from __future__ import annotations

import gc
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        """The passes over the whole module do the same again."""
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        import os

        if os.environ.get("CHEAP"):
            return super()._optimize_final_module()
        passes, builder = self._codegen._module_pass_manager(opt=int(os.environ.get("O", 3)))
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
    def compile_extra(self, func: Any) -> Any:
        kind = _Source if self.state.flags.forceinline else _Library
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and keeps most
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()
