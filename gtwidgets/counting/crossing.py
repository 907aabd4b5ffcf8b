"""Count many parents' cells above many cuts, on packed words."""

import numpy as np

from gtwidgets.compiled import aligned, in_whole_lines, kernel, popcount, subkernel

_BLOCK_WORDS = 128  # of several hundred cuts, this many words stay in a core's own cache


def cells_in(words: np.ndarray, valid: np.ndarray, gates: np.ndarray) -> np.ndarray:
    """(gates, words): the cells of gates that are given as (gates, depth) states padded with -1."""
    inside = aligned((len(gates), len(valid)), np.uint64)
    _fill_gates(np.ascontiguousarray(words), valid, np.ascontiguousarray(gates, dtype=np.int16), inside)
    return inside


def count_pairs(
    parents: np.ndarray, words: np.ndarray, parent_of: np.ndarray, row_of: np.ndarray
) -> np.ndarray:
    """The cells that each pair of a row of ``parents`` and a row of ``words`` shares."""
    counts = np.zeros(len(parent_of), dtype=np.int32)
    rows = [np.ascontiguousarray(array, dtype=np.int32) for array in (parent_of, row_of)]
    _count_pairs(np.ascontiguousarray(parents), np.ascontiguousarray(words), *rows, counts)
    return counts


def count_crossed(parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """(parents, rows of ``words``): the cells that each two share."""
    if len(parents) < len(words):  # the second lot is read again and again, so it should be the smaller
        return count_crossed(words, parents).T
    parent_of, row_of = np.indices((len(parents), len(words)), dtype=np.int32).reshape(2, -1)
    counts = count_pairs(in_whole_lines(parents), in_whole_lines(words), parent_of, row_of)
    return counts.reshape(len(parents), len(words))


def sizes(words: np.ndarray) -> np.ndarray:
    """The cells in each row."""
    return np.asarray(np.bitwise_count(words).sum(axis=-1, dtype=np.int32))


def packed(masks: np.ndarray) -> np.ndarray:
    """(rows, cells) booleans as (rows, words)."""
    padded = np.zeros((len(masks), -(-masks.shape[1] // 64) * 64), dtype=bool)
    padded[:, : masks.shape[1]] = masks
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


@subkernel
def fill_gate(
    words: np.ndarray, valid: np.ndarray, states: np.ndarray, first: int, size: int, inside: np.ndarray
) -> None:
    """Write ``size`` words of one gate's cells, from the word ``first`` on, to the start of ``inside``."""
    offset, length = np.uint64(first), np.uint64(size)
    for word in range(length):
        inside[word] = valid[offset + word]
    for place in range(len(states)):
        state = states[place]
        if state >= 0:
            flip = np.uint64(0) if state & 1 else ~np.uint64(0)
            for word in range(length):
                inside[word] &= words[state >> 1, offset + word] ^ flip


@kernel
def _fill_gates(words: np.ndarray, valid: np.ndarray, gates: np.ndarray, out: np.ndarray) -> None:
    for gate in range(len(gates)):
        fill_gate(words, valid, gates[gate], np.int64(0), len(valid), out[gate])


@kernel
def _count_pairs(
    parents: np.ndarray, words: np.ndarray, parent_of: np.ndarray, row_of: np.ndarray, out: np.ndarray
) -> None:
    for block in range(0, words.shape[1], _BLOCK_WORDS):
        size, offset = np.uint64(min(_BLOCK_WORDS, words.shape[1] - block)), np.uint64(block)
        for pair in range(len(out)):
            parent, row, total = np.uint64(parent_of[pair]), np.uint64(row_of[pair]), 0
            for word in range(size):
                total += popcount(parents[parent, offset + word] & words[row, offset + word])
            out[pair] += total
