"""Finds the cells that each chunk of an axis needs. A tile is a chunk with its halo.

A tile stops at the array's edge, so the filter's own mode acts there, at each of its stages. At a tile's other ends the
mode spoils only results in the halo, which are dropped.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class Halo(NamedTuple):
    # On each side, since an edge that reflects turns a window's longer side inwards.
    cells: int = 0
    wraps: bool = False


class Piece(NamedTuple):
    """A range of one chunk's cells."""

    chunk: int
    start: int
    stop: int


class Span(NamedTuple):
    """A tile along one axis."""

    pieces: list[Piece]
    # Where the chunk lies in the tile.
    inner: slice


def spans(chunks: Sequence[int], halo: Halo) -> list[Span]:
    """One for each of the chunks, which are given by their lengths."""
    bounds = [0, *accumulate(chunks)]
    found = []
    for start, stop in pairwise(bounds):
        low, high = extent(start, stop, bounds[-1], halo)
        found.append(Span(pieces(low, high, bounds), slice(start - low, stop - low)))
    return found


def extent(start: int, stop: int, length: int, halo: Halo) -> tuple[int, int]:
    """The tile's ends, which lie past those of the axis only if it wraps."""
    low, high = start - halo.cells, stop + halo.cells
    if not halo.wraps:
        return max(low, 0), min(high, length)
    # Given the whole axis, the filter wraps it by itself, any number of times.
    return (low, high) if high - low < length else (0, length)


def pieces(low: int, high: int, bounds: list[int]) -> list[Piece]:
    """Covers a range in order. No piece is empty."""
    found = []
    while low < high:
        cell = low % bounds[-1]
        chunk = bisect_right(bounds, cell) - 1
        count = min(high - low, bounds[chunk + 1] - cell)
        found.append(Piece(chunk, cell - bounds[chunk], cell - bounds[chunk] + count))
        low += count
    return found
