"""Calling a Python function from inside a cached kernel."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _call_python(_: Any, address: Any) -> Any:
    """call_python(id(function)): call it with no arguments. Its exceptions pass through.

    The caller keeps the function alive. Numba's own object mode would compile anew in each process.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), ())
        python.decref(result)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.int64), emit


call_python: Any = intrinsic(_call_python)
