"""Runs a filter on an array. A call that was made before finds its filter and its plan ready."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from . import _native
from ._kinds import Array, Device, DType, Kind, is_array, is_type, kind_of
from ._requests import Option, Request

# It takes the array's rank and the options.
Build = Callable[..., Request]
PLAIN = frozenset([int, float, str, bool, type(None)])
MOST_FILTERS = 256


class Cells(NamedTuple):
    """An array's values, as a key."""

    shape: tuple[int, ...]
    dtype: DType
    data: bytes


def frozen(value: Option) -> Hashable:
    if type(value) in (tuple, list):
        return tuple([item if type(item) in PLAIN else frozen(item) for item in value])
    array = kind_of(value).to_host(value)
    if array.dtype.kind not in "biufU":
        raise TypeError(f"an option of type {type(value).__name__} that holds {array.dtype} is not supported")
    return Cells(array.shape, array.dtype, array.tobytes())


def thawed(value: Option) -> Option:
    if isinstance(value, Cells):
        return np.frombuffer(value.data, value.dtype).reshape(value.shape).tolist()
    return [thawed(item) for item in value] if isinstance(value, tuple) else value


@lru_cache(MOST_FILTERS, typed=True)
def cached(build: Build, rank: int, *options: Hashable) -> _native.Filter:
    if rank == 0:
        raise ValueError("the input is a single number; a filter needs an array of at least one axis")
    return _native.Filter(build(rank, *map(thawed, options)))


def apply(build: Build, values: Array, output: Array | DType, *options: Option) -> Array:
    kind = kind_of(values)
    if kind.is_lazy:
        return apply_lazily(build, values, output, *options)
    source = kind.adopt(values)
    device, fills = kind.device(source), not (output is None or is_type(output))
    if fills:
        check_output(kind, source, output)
    dtype = output.dtype if fills else source.dtype if output is None else output
    target = output if fills and kind.can_lend(output) else fresh(kind, source, dtype, device)
    stream, lent_source, lent_target = kind.stream(device)[0], kind.lend(source), kind.lend(target)
    # This comes last. Reading an option from a GPU waits for the stream, which then idles until our launch.
    if not PLAIN.issuperset(map(type, options)):
        options = tuple([option if type(option) in PLAIN else frozen(option) for option in options])
    native = cached(build, source.ndim, *options)
    try:
        native.run(lent_source, lent_target, stream, kind.waits, kind.workspace, device)
    except _native.Overlap:
        target = fresh(kind, source, dtype, device)
        native.run(lent_source, kind.lend(target), stream, kind.waits, kind.workspace, device)
    if fills and target is not output:
        output[...] = target
    return output if fills else target


def check_output(kind: Kind, source: Array, output: Array) -> None:
    if not is_array(output):
        raise TypeError(f"an output of type {type(output).__name__} cannot be filled; assign the result to it")
    if kind_of(output).name != kind.name:
        raise TypeError(f"the input is of {kind.name}, and the output of {kind_of(output).name}")
    if tuple(output.shape) != tuple(source.shape):
        raise ValueError(f"the output has shape {tuple(output.shape)}, and the input {tuple(source.shape)}")


def fresh(kind: Kind, source: Array, dtype: DType, device: Device) -> Array:
    return kind.adopt(kind.empty(source.shape, dtype, device))


def apply_lazily(build: Build, values: Array, output: Array | DType, *options: Option) -> Array:
    from . import _dask

    _dask.check(values, output)
    request = build(values.ndim, *thawed(frozen(options)))
    dtype = np.dtype(values.dtype if output is None else output)
    return _dask.filtered(values, request, partial(apply_request, dtype, request))


def restored(_rank: int, *fields: Option) -> Request:
    return Request(*fields)


def apply_request(dtype: DType, request: Request, values: Array) -> Array:
    """A native filter cannot be pickled, so each of Dask's workers makes its own from the request."""
    return apply(restored, values, dtype, *request)
