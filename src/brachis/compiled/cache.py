"""Where compiled kernels are kept between runs.

Numba's own cache goes stale without notice when a kernel in another file changes, as in an upgrade,
and processes that compile at once can mix up its numbered entries. Here an entry's file name says
which sources and signature it is for, so neither can happen. It starts with a checksum, because
damaged machine code would crash the process, or give wrong numbers.
"""

import hashlib
import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from brachis.compiled.ahead import missed
from brachis.compiled.linking import Callee, callees

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(rb"^from brachis\.([\w.]+) import", re.MULTILINE)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


@cache
def _sources(file: Path) -> frozenset[str]:
    """Digests of a module, and of all our modules that it imports, directly or not."""
    text = file.read_bytes()
    imported = (PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in IMPORT.findall(text))
    return frozenset([_digest(text)]).union(
        *(_sources(path) for path in imported if path.is_file())
    )


class _Entries(IndexDataCacheFile):
    needed: Sequence[Callee] = ()  # by the kernel that is being saved

    def __init__(self, folder: str, function: Callable[..., Any], python: str) -> None:
        sources = "".join(sorted(_sources(Path(function.__code__.co_filename))))
        super().__init__(folder, "", None)
        self._module = function.__module__
        self._kernel = f"{self._module.rpartition('.')[2]}.{function.__name__}.{python}"
        self._current = f"{self._kernel}.{_digest((sources + self._version).encode())}"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            seal, _, data = Path(self._cache_path, self._name(key)).read_bytes().partition(b"\n")
            if seal == _digest(data).encode():
                needed, code = pickle.loads(data)
                for callee in needed:
                    callee.define()
                return code
        missed(self._module)
        return None

    def save(self, key: Any, data: Any) -> None:
        for entry in Path(self._cache_path).glob(f"{self._kernel}.*.nbc"):
            if not entry.name.startswith(self._current):
                entry.unlink(missing_ok=True)
        dumped = self._dump((self.needed, data))
        with self._open_for_write(self._data_path(self._name(key))) as file:
            file.write(_digest(dumped).encode() + b"\n" + dumped)

    def _name(self, key: Any) -> str:
        return f"{self._current}.{_digest(repr(key).encode())}.nbc"


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        python = self._impl.filename_base.rpartition(".")[2]
        self._cache_file = _Entries(self.cache_path, function, python)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that compiling needs, a quarter of a command's time."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._cache_file.needed = callees(data.library)
        with suppress(OSError):  # on a full disk, the next run compiles again
            super().save_overload(sig, data)
