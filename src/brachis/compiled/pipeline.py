"""Numba's compiler, without two costs that buy our kernels nothing. Each is a tenth of its time."""

from __future__ import annotations

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        """The passes over the whole module do the same again."""
        ll_module.data_layout = self._codegen._data_layout


class Pipeline(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and keeps most
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()
