"""Keep only the cells that are positive for one marker, so that counting under it reads fewer words."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from gtwidgets.compiled import aligned, kernel, popcount
from gtwidgets.counting.bits import PADDING_WORDS

_SLOW_PEXT = ("bdver4", "znver1", "znver2")


@cache
def squeezing_is_fast() -> bool:
    """Whether the processor gathers a word's chosen bits in one quick instruction."""
    _, processor, features = cpu_target.target_context.codegen().magic_tuple()
    return "+bmi2" in features.split(",") and processor not in _SLOW_PEXT


def squeeze(words: np.ndarray, starts: np.ndarray, marker: int) -> tuple[np.ndarray, np.ndarray]:
    """The words and sample starts of the markers below ``marker``, in the cells positive for it."""
    positives = np.bitwise_count(words[marker, starts[0] : starts[-1]])
    cells = np.add.reduceat(positives, starts[:-1] - starts[0], dtype=np.int64)
    new_starts = np.concatenate([[0], np.cumsum((cells // (64 * PADDING_WORDS) + 1) * PADDING_WORDS)])
    squeezed = aligned((marker, new_starts[-1]), np.uint64)
    _squeeze(words, starts, new_starts, squeezed)
    return squeezed, new_starts


def _gather_bits(context: Any, word: Any, mask: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        signature = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.bmi.pext.64")
        return builder.call(function, arguments)

    return types.uint64(types.uint64, types.uint64), generate


_pext: Any = intrinsic(_gather_bits)


@kernel
def _squeeze(words: np.ndarray, starts: np.ndarray, new_starts: np.ndarray, out: np.ndarray) -> None:
    masks, one, last = words[len(out)], np.uint64(1), np.uint64(63)
    for marker in range(len(out)):
        source, target = words[marker], out[marker]
        for sample in range(len(starts) - 1):
            at, filled, held = np.uint64(new_starts[sample]), np.uint64(0), np.uint64(0)
            for word in range(np.uint64(starts[sample]), np.uint64(starts[sample + 1])):
                bits = _pext(source[word], masks[word])
                held |= bits << filled
                target[at] = held
                spill = bits >> one >> (last - filled)  # in two steps, as a shift by 64 is undefined
                filled += np.uint64(popcount(masks[word]))
                full = filled >> np.uint64(6)
                held ^= (held ^ spill) & (np.uint64(0) - full)
                at, filled = at + full, filled & last
            target[at] = held
