"""How kernels are compiled: free of the GIL, as cheaply as can be, and kept on disk."""

import hashlib
import math
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable
from numpy.typing import DTypeLike

from gtwidgets import first_use
from gtwidgets.compiler import KernelCompiler, ScalarCompiler, SubkernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_LINE = 64  # bytes
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(
    function: Function | None = None, /, allocates: bool = False, scalar: bool = False, **options: Any
) -> Any:
    """Compile a function that Python calls. Use as ``@kernel`` or ``@kernel(allocates=True)``.

    Only one that ``allocates`` may make or return an array or a list. That takes much longer to compile, so
    have the caller hand in any room that is needed. One that is ``scalar`` has no loop worth vectorising, and
    compiles sooner.
    """
    if function is None:
        return partial(kernel, allocates=allocates, scalar=scalar, **options)
    options |= {"nogil": True, "_nrt": allocates, **_OPTIONS}
    dispatcher: Any = numba.njit(pipeline_class=ScalarCompiler if scalar else KernelCompiler, **options)(
        function
    )
    dispatcher._cache = _Cache(function)
    return dispatcher


def subkernel(function: Function | None = None, /, allocates: bool = False, **options: Any) -> Any:
    """Like `kernel`, for a function that only kernels call. It is compiled into them."""
    if function is None:
        return partial(subkernel, allocates=allocates, **options)
    return register_jitable(pipeline_class=SubkernelCompiler, _nrt=allocates, **_OPTIONS, **options)(function)


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that begin on a cache line. Vectors that straddle two lines take half as long again."""
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    spare = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)


def in_whole_lines(rows: np.ndarray) -> np.ndarray:
    """An `aligned` copy of some rows, each filled up with zeros to the end of a cache line."""
    copy = aligned((len(rows), rows.shape[1] + -rows.shape[1] % (_CACHE_LINE // rows.itemsize)), rows.dtype)
    copy[:, : rows.shape[1]] = rows
    return copy


def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_count_bits)  # inside a kernel, the number of set bits in a 64-bit word


def _fetch_ahead(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, given[0]).data, [given[1]])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), *flags])

    return types.void(array, types.uint64), generate


prefetch: Any = intrinsic(_fetch_ahead)  # inside a kernel, start to load an item of a contiguous row


class _Cache(NullCache):
    """A whole file for each signature. A full quota or a damaged file costs a compile, and never the result.

    Numba's own cache numbers its files in an index, so two processes that write at once can leave one
    signature pointing to another's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        source = first_use.stamp_of(function.__code__.co_filename)
        self._version = f"{first_use.installation()} {numba.__version__} {source}".encode()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs: `context.refresh` would import the whole compiler
        path = self._path(signature, context.codegen())
        if (code := self._read(path)) is None:
            first_use.on_missing(path)
            code = self._read(path)
        return code and CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        if path is None or compiled.library.has_dynamic_globals:  # addresses hold only in this process
            return
        code = numba.core.serialize.dumps(compiled._reduce())
        draft = path.with_name(f"{uuid.uuid4().hex}.part")
        with suppress(OSError):
            try:
                draft.write_bytes(self._seal(code) + b"\n" + code)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        folder = first_use.cache_folder()
        variant = f"{signature} {codegen.magic_tuple()} {numba.config.BOUNDSCHECK}"  # type: ignore[attr-defined]
        return folder and folder / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"

    def _read(self, path: Path | None) -> bytes | None:
        if path:
            with suppress(OSError):
                seal, _, code = path.read_bytes().partition(b"\n")
                if seal == self._seal(code):
                    return code
                path.unlink()
        return None

    def _seal(self, code: bytes) -> bytes:
        """It fits only code that is whole, and that was compiled from today's source."""
        return hashlib.sha256(self._version + code).hexdigest().encode()
