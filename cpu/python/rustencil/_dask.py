"""Builds the graph that filters a Dask array tile by tile. It is imported only once such an array is seen.

Dask's `map_overlap` would merge the chunks that are smaller than the halo, and refuse a halo longer than its axis.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array.core
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ._kinds import Array, CuPy, DType, is_type, kind_of
from ._requests import Request, halos
from ._tiles import Piece, Span, spans

# It filters an array that is in memory, and can be pickled.
Work = Callable[[Array], Array]


def check(source: Array, output: Array | DType) -> None:
    if not isinstance(source, dask.array.core.Array):
        raise NotImplementedError("Dask's experimental array.query-planning is not supported; set it to False")
    if not is_type(output):
        raise TypeError(
            "a Dask array's result is lazy, so output must be a type or None; write it with its store method"
        )
    if any(math.isnan(length) for length in source.shape):
        raise ValueError(f"the Dask array has shape {source.shape}; call its compute_chunk_sizes() first")
    meta = source._meta
    if np.ma.isMaskedArray(meta):
        raise TypeError("the chunks' masks would be ignored; fill their masked cells first, with dask.array.ma.filled")
    if not isinstance(meta, np.ndarray) and not isinstance(kind_of(meta), CuPy):
        raise TypeError(f"the Dask array's chunks are of type {type(meta).__name__}; they must be NumPy's or CuPy's")


def filtered(source: Array, request: Request, work: Work) -> Array:
    """A lazy array with the source's chunks."""
    # A trial on no cells raises now whatever a task would raise later. It is on the CPU, as a client may have no GPU.
    dtype = work(np.empty((0,) * source.ndim, source.dtype)).dtype
    token = tokenize(source, repr(request), dtype.str)
    name = f"rustencil_{request.kind}-{token}"
    tasks: dict[Any, Any] = {}

    def key_of(pieces: Sequence[Piece]) -> tuple[object, ...]:
        """A part of a chunk is cut by a task of its own, so that only that part travels between workers."""
        chunk = (source.name, *[piece.chunk for piece in pieces])
        if all(stop - start == own[at] for own, (at, start, stop) in zip(source.chunks, pieces, strict=True)):
            return chunk
        key = (f"rustencil_halo-{token}", *[number for piece in pieces for number in piece])
        tasks[key] = (partial(cut, [slice(piece.start, piece.stop) for piece in pieces]), chunk)
        return key

    axes = [spans(*axis) for axis in zip(source.chunks, halos(request, source.ndim), strict=True)]
    for index in np.ndindex(source.numblocks):
        tile = [axis[at] for axis, at in zip(axes, index, strict=True)]
        if any(span.inner.start == span.inner.stop for span in tile):
            tasks[name, *index] = (partial(empty_like, dtype), (source.name, *index))
        else:
            keys = map(key_of, product(*[span.pieces for span in tile]))
            tasks[name, *index] = (partial(filter_tile, work, tile), *keys)
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[source])
    return type(source)(graph, name, source.chunks, dtype, meta=source._meta)


def empty_like(dtype: DType, chunk: Array) -> Array:
    kind = kind_of(chunk)
    return kind.empty(chunk.shape, dtype, kind.device(chunk))


def cut(where: Sequence[slice], chunk: Array) -> Array:
    """A copy, since a view would keep the whole chunk in memory."""
    kind = kind_of(chunk)
    with kind.current(kind.device(chunk)):
        return chunk[tuple(where)].copy()


def filter_tile(work: Work, tile: Sequence[Span], *parts: Array) -> Array:
    if len(parts) == 1:
        return work(parts[0])
    return cut([span.inner for span in tile], work(joined(tile, parts)))


def joined(tile: Sequence[Span], parts: Sequence[Array]) -> Array:
    """The parts come in row-major order."""
    kind = kind_of(parts[0])
    device = kind.device(parts[0])
    bounds = [[0, *accumulate(piece.stop - piece.start for piece in span.pieces)] for span in tile]
    places = product(*[[slice(*ends) for ends in pairwise(axis)] for axis in bounds])
    whole = kind.empty(tuple(axis[-1] for axis in bounds), parts[0].dtype, device)
    with kind.current(device):
        for place, part in zip(places, parts, strict=True):
            whole[place] = kind.adopt(part)
    return whole
