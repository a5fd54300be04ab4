"""Binary morphology, as minima and maxima of 0 and 1. The context's `cval` is the border's value."""

import numpy as np
from numpy.typing import NDArray

from .._arguments import Option, dense, each, integer
from .._chain import Chain
from .._context import Context
from .._errors import ArgumentError
from .._requests import Window
from .grey import Structure, extreme
from .parts import SOURCE

MASK = Chain.input(1)


def neighbours(rank: int, connectivity: int) -> NDArray[np.bool_]:
    """The cells of a 3x3x... box that differ from its centre along at most so many axes."""
    return np.asarray(abs(np.indices([3] * rank) - 1).sum(0) <= connectivity)


def marks_of(context: Context, name: str, structure: Option) -> NDArray[np.bool_]:
    count = len(context.axes)
    return neighbours(count, 1) if structure is None else np.asarray(dense(name, structure, count) != 0)


def window_of(marks: NDArray[np.bool_], name: str, origin: Option) -> Window:
    origins = each(name, origin, marks.ndim, integer)
    for size, own in zip(marks.shape, origins, strict=True):
        if not 0 <= size // 2 + own < size:
            limits = f"from {-(size // 2)} to {(size - 1) // 2}"
            raise ArgumentError(f"{name} {own} lies outside the structure; along {size} cells it must be {limits}")
    return Window(list(marks.shape), origins, None if marks.all() else marks)


def all_or_any(context: Context, source: Chain, kind: str, window: Window) -> Chain:
    """Of no cells at all, the minimum is 1 and the maximum 0."""
    if window.cell_count == 0:
        return source.maximum(1) if kind == "min" else source.minimum(0)
    return extreme(context, source, kind, Structure(window))


def repeated(context: Context, kinds: str, iterations: int, structure: Option, origin: Option, has_mask: bool) -> Chain:
    """`kinds` lists "min" for erosions and "max" for dilations. Each is repeated before the next starts."""
    window = window_of(marks_of(context, "structure", structure), "origin", origin)
    result, least, most = SOURCE, SOURCE.saturating_sub(MASK), SOURCE.maximum(MASK)
    own_cell = tuple(size // 2 + origin for size, origin in zip(window.sizes, window.origins, strict=True))
    # An erosion then never sets a cell, and a dilation never clears one.
    is_monotone = window.footprint is None or window.footprint[own_cell]
    for kind in kinds.split():
        for _ in range(iterations):
            result = all_or_any(context, result, kind, window if kind == "min" else window.reversed())
            if has_mask and (kind == "max" or not is_monotone):
                result = result.minimum(most)
            if has_mask and (kind == "min" or not is_monotone):
                result = result.maximum(least)
    return result


def hit_or_miss(context: Context, structure1: Option, structure2: Option, origin1: Option, origin2: Option) -> Chain:
    hits = marks_of(context, "structure1", structure1)
    misses = np.asarray(~hits) if structure2 is None else marks_of(context, "structure2", structure2)
    all_hit = all_or_any(context, SOURCE, "min", window_of(hits, "origin1", origin1))
    missed = window_of(misses, "origin2", origin1 if origin2 is None else origin2)
    return all_hit.saturating_sub(all_or_any(context, SOURCE, "max", missed))
