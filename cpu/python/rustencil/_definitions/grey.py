"""Grey morphology, with structures that are flat or not."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import Option, dense
from .._chain import Chain
from .._context import HAS_BOTH_SIGNS, Context
from .._errors import ArgumentError
from .._requests import Window, window_of
from .parts import MERGES, SOURCE, over_cells, spans_too_many_axes, widened


class Structure(NamedTuple):
    window: Window
    # It is None if the structure is flat.
    heights: NDArray[np.float64] | None = None

    def reversed(self) -> "Structure":
        return Structure(self.window.reversed(), None if self.heights is None else np.flip(self.heights))

    @property
    def is_native(self) -> bool:
        """Whether the compiled part takes it in one request."""
        return self.heights is None and (self.window.footprint is None or not spans_too_many_axes(self.window.sizes))


def structure_of(context: Context, size: Option, footprint: Option, structure: Option, origin: Option) -> Structure:
    if structure is None:
        return Structure(window_of(context, size, footprint, origin))
    heights = dense("structure", structure, len(context.axes))
    if np.isnan(heights).any():
        raise ArgumentError("the structure holds NaN; leave those cells out with a footprint")
    if footprint is None:
        size, footprint = None, np.ones(heights.shape)
    window = window_of(context, size, footprint, origin)
    if tuple(window.sizes) != heights.shape:
        raise ArgumentError(f"the structure has shape {heights.shape}, and the footprint {tuple(window.sizes)}")
    return Structure(window, heights if heights.any() else None)


def extreme(context: Context, source: Chain, kind: str, structure: Structure) -> Chain:
    """The least of the cells less their heights, or the greatest of the cells plus their heights."""
    window, heights = structure
    if structure.is_native:
        return source._then(window.request(context, kind))
    inside = np.ones(window.sizes, bool) if window.footprint is None else window.footprint
    if heights is None:
        return over_cells(context, source, kind, inside, window.origins)
    context.require_whole_windows("a structure that is not flat")
    if not spans_too_many_axes(window.sizes):
        cells = np.where(inside, heights, np.nan)
        return widened(context, over_cells(context, source, f"raised_{kind}", cells, window.origins))

    def level(height: float) -> Chain:
        """The cells of one height make a flat structure."""
        flat = widened(context, over_cells(context, source, kind, inside & (heights == height), window.origins))
        return flat + (height if kind == "max" else -height)

    return reduce(MERGES[kind], map(level, np.unique(heights[inside]).tolist()))


def eroded(context: Context, source: Chain, structure: Structure) -> Chain:
    return extreme(context, source, "min", structure)


def dilated(context: Context, source: Chain, structure: Structure) -> Chain:
    """A window that is trailing, or under mode valid, has a fixed place. So only its cells are reversed."""
    (sizes, origins, footprint), heights = structure.reversed()
    is_fixed = [context.is_trailing or mode == "valid" for mode in context.modes]
    origins = [
        own if fixed else new for own, new, fixed in zip(structure.window.origins, origins, is_fixed, strict=True)
    ]
    context, own = context._replace(is_reversed=True), Structure(Window(sizes, origins, footprint), heights)
    is_off_centre = any(mode == "valid" and size % 2 == 0 for mode, size in zip(context.modes, sizes, strict=True))
    if context.nan != "keep" or context.is_trailing or not is_off_centre:
        return extreme(context, source, "max", own)
    # The compiled part would keep the gaps at the later of the window's middle cells. A dilation's own is the earlier.
    gaps = source.clip(0, 0)
    for axis, mode, size in zip(context.axes, context.modes, sizes, strict=True):
        if mode == "valid":
            along = context._replace(axes=[axis], mode=mode, nan="propagate", min_count=None)
            gaps = gaps._then(Window([size], [0], np.arange(size) == (size - 1) // 2).request(along, "max"))
    return extreme(context._replace(nan="omit"), source, "max", own).saturating_sub(gaps)


def morphology(
    context: Context, kind: str, size: Option, footprint: Option, structure: Option, origin: Option
) -> Chain:
    own = structure_of(context, size, footprint, structure, origin)
    if kind in ("min", "max"):
        return extreme(context, SOURCE, kind, own)
    if kind == "dilate":
        return dilated(context, SOURCE, own)
    if context.is_trailing or "valid" in context.modes:
        raise ArgumentError("this filter both erodes and dilates, so it refuses mode valid and a trailing window")
    if own.is_native and kind != "laplace":
        return SOURCE._then(own.window.request(context, kind))
    low, high = eroded(context, SOURCE, own), dilated(context, SOURCE, own)
    if kind == "laplace":
        context.remarks.add(HAS_BOTH_SIGNS)
        # Integers would wrap.
        low, high = (widened(context, term) if context.working_type else term * 1.0 for term in (low, high))
        return (high + low) - widened(context, SOURCE * 2.0)
    opened, closed = dilated(context, low, own), eroded(context, high, own)
    return {
        "open": opened,
        "close": closed,
        "tophat": SOURCE.saturating_sub(opened),
        "black_tophat": closed.saturating_sub(SOURCE),
        "gradient": high.saturating_sub(low),
    }[kind]
