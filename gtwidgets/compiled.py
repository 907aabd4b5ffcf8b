"""How kernels are compiled: cached on disk, free of the GIL, and announced when the cache is cold."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event, types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """A full quota or an unreadable cache costs a compile, and never the result."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (OSError, EOFError, pickle.UnpicklingError):
            # The index is written first, and would now point to the code of an earlier version.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function with numba. Use as ``@kernel`` or ``@kernel(inline="always")``."""
    if function is None:
        return partial(kernel, **options)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the installation nor the home folder can be written
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_count_bits)  # inside a kernel, the number of set bits in a 64-bit word


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not self.told and dispatcher.py_func.__module__.startswith("gtwidgets."):
            self.told = True
            cached = isinstance(dispatcher._cache, _ForgivingCache)
            more = (
                "This happens once."
                if cached
                else "To do it only once, set NUMBA_CACHE_DIR to a folder of yours."
            )
            print(f"gtwidgets: compiling for this computer. {more}", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
