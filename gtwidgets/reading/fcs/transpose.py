"""The inner loop of streaming an FCS file: its rows of 32-bit values become columns."""

import numpy as np

from gtwidgets.compiled import kernel

_TILE = 128  # events whose bytes stay in the nearest cache while every channel is taken from them


@kernel
def transpose_words(events: np.ndarray, columns: np.ndarray, swap: bool, out: np.ndarray, first: int) -> None:
    """Copy some columns of (events, channels) into the rows of ``out`` from ``first`` on. Both are uint32."""
    for start in range(0, len(events), _TILE):
        tile = events[start : start + _TILE]
        for row, column in enumerate(columns):
            target = out[row, first + start : first + start + len(tile)]
            for event in range(len(tile)):
                target[event] = tile[event, column]
            if swap:
                for event in range(len(tile)):
                    word = target[event]
                    target[event] = word >> 24 | word >> 8 & 0xFF00 | word << 8 & 0xFF0000 | word << 24
