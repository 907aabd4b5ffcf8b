"""How kernels are compiled: cached on disk, free of the GIL, and announced when the cache is cold."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function with numba. Use as ``@kernel`` or ``@kernel(inline="always")``."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return compile_ if function is None else cast(Function, compile_(function))


def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_count_bits)  # inside a kernel, the number of set bits in a 64-bit word


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("gtwidgets."):
            self.told = True
            print("gtwidgets: compiling for this computer. This happens once.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
