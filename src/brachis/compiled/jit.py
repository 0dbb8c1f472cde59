"""The decorators that every compiled function uses."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from brachis.compiled.cache import KernelCache
from brachis.compiled.linking import Kernel, Linked
from brachis.compiled.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# For the fields of tuples and for variables, which have one type whatever is put in them.
integer = cast(Callable[[Any], int], np.int64)

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
    "forceinline": False,  # unsaid, it is inherited from whoever calls it first
    "pipeline_class": Pipeline,
}


def _compile(
    function: Function, cached: bool = True, linked: bool = True, **options: Any
) -> Function:
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    is_linked = cached and linked and function.__name__ == function.__qualname__
    dispatcher.__class__ = Linked if is_linked else Kernel
    if cached:
        with suppress(RuntimeError):  # with nowhere to write, each run compiles anew
            dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk."""
    return _compile(function, _nrt=True)  # unsaid, it is inherited from whoever calls it first


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip reference counting on its arrays."""
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """A lean kernel that only other kernels may call. From Python it would crash."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def copied(function: Function) -> Function:
    """An inner kernel of a hot loop. Each caller gets a copy, which LLVM can fit to it."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, linked=False)


def inline(function: Function) -> Function:
    """A small inner kernel, always merged into its caller."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True, cached=False)
