"""brachis compile"""

from __future__ import annotations

import time

from brachis.cli.console import AsJson, progress, report
from brachis.compiled.ahead import compiling_ahead


def compile(*, as_json: AsJson = False) -> None:
    """Compile all kernels now, so that no later run has to. Use it when you build an image.

    They are kept beside the package, or in the folder that NUMBA_CACHE_DIR names, and serve
    machines with the same kind of processor.

    ```
    brachis compile
    ```
    """
    from brachis.compiling import JOBS, precompile

    began = time.perf_counter()
    with progress("Compiling, which takes half a minute or more"), compiling_ahead([*JOBS][::-1]):
        precompile()
    seconds = time.perf_counter() - began
    report({"seconds": seconds}, f"All kernels are ready, after {seconds:.0f} s.", as_json)
