"""Runs binary morphology: makes bools of the cells, and repeats a step until nothing changes."""

import math
from collections.abc import Callable

import numpy as np

from . import _masked
from ._apply import apply, apply_to
from ._arguments import Option, integer, real
from ._chain import Build, Chain
from ._definitions import binary
from ._errors import ArgumentError
from ._evaluate import output_type
from ._kinds import IN_MEMORY, NUMPY, Array, kind_of
from ._options import frozen
from ._types import COMPLEX, DType, is_type, type_name
from ._wrappers import unwrapped

# One chain takes at most so many iterations of each step. Between chains, the call looks whether anything still changes.
MOST_ITERATIONS = 32

# It takes the input and any mask as bools, the output, and the axes.
Work = Callable[[list[Array], Array | DType, Option], Array]


def truth(array: Array) -> Array:
    """As in NumPy, NaN is true."""
    if (name := type_name(array.dtype)) in COMPLEX:
        raise TypeError(f"{name} is not supported by binary morphology; compare the cells with 0 first")
    if (kind := kind_of(array)) is NUMPY and np.ma.isMaskedArray(array):
        array = array.filled(0)
    if name == "bool":
        # The kernels need bytes of 0 and 1. Pillow's bools hold 255.
        if not (kind.is_lazy or (kind is NUMPY and array.view("u1").max(initial=0) > 1)):
            return array
        array = array.astype("u1")
    with kind.current(kind.device(array)):
        # NumPy makes a number of an array with no axes.
        return np.asarray(array != 0) if kind is NUMPY else array != 0


def are_alike(values: Array, mask: Array) -> bool:
    return type(mask) is type(values) and mask.shape == values.shape


def on_bools(work: Work, values: Array, mask: Array | None, output: Array | DType, axes: Option) -> Array:
    """As in SciPy, the result is of bools unless the output is an array."""
    output = None if output is None or is_type(output) else output
    arrays = [values] if mask is None else [values, mask]
    if type(values) is Chain:
        return work([abs(own).threshold(0) if type(own) is Chain else own for own in arrays], output, axes)
    if type(values) in IN_MEMORY and output is None and (mask is None or are_alike(values, mask)):
        return work([truth(array) for array in arrays], None, axes)

    def compute(cells: list[Array], output: Array | DType, axes: Option) -> Array:
        if output_type(output) in COMPLEX:
            raise TypeError("binary morphology cannot fill a complex output")
        bools, kind = [truth(array) for array in cells], kind_of(cells[0])
        if mask is not None and tuple(bools[1].shape) != tuple(bools[0].shape):
            raise ArgumentError(f"the mask has shape {tuple(bools[1].shape)}, and the input {tuple(bools[0].shape)}")
        if mask is not None and kind_of(bools[1]) is NUMPY:
            bools[1] = kind.from_host(bools[1], kind.device(bools[0]))
        if not np.ma.isMaskedArray(cells[0]):
            return work(bools, output, axes)
        return _masked.masked_result(work(bools, None, axes), np.ma.getmaskarray(cells[0]).copy(), cells[0], output)

    return unwrapped(compute, arrays, output, axes, has_mask=mask is not None)


def applied(build: Build, arrays: list[Array], output: Array | DType, device: str | None, *options: Option) -> Array:
    keywords = {} if device is None else {"device": device}
    if len(arrays) == 1:
        return apply(build, arrays[0], output, keywords, *options)
    if type(arrays[0]) in IN_MEMORY and are_alike(*arrays):
        return apply(build, arrays[0], output, keywords, *options, second=arrays[1])
    return apply_to(build, arrays, output, keywords, options)


def repeated(
    kinds: str, iterations: Option, structure: Option, origin: Option, border: Option, device: str | None
) -> Work:
    """Fewer than 1 `iterations` means until nothing changes."""
    count, border = integer("iterations", iterations), int(bool(real("border_value", border)))

    def work(arrays: list[Array], output: Array | DType, axes: Option) -> Array:
        values, *masks = arrays

        def steps(values: Array, kinds: str, count: int, output: Array | DType = None) -> Array:
            options = axes, "constant", border, kinds, count, marks, origins, bool(masks)
            return applied(binary.repeated, [values, *masks], output, device, *options)

        marks, origins = structure, origin
        if 1 <= count <= MOST_ITERATIONS:
            return steps(values, kinds, count, output)
        # An option may be on a GPU, or be an iterator. So it is read only once.
        axes, marks, origins = frozen(axes), frozen(structure), frozen(origin)
        if type(values) is Chain or any(kind_of(array).is_lazy for array in arrays):
            if count < 1:
                raise ArgumentError(f"iterations is {count}; a chain or a Dask array needs their number, from 1")
            return steps(values, kinds, count, output)
        for kind in kinds.split():
            left = count if count > 0 else math.inf
            while left > 0:
                now = int(min(left, MOST_ITERATIONS))
                before = steps(values, kind, now - 1)
                values = steps(before, kind, 1)
                left = 0 if are_equal(before, values) else left - now
        return values if output is None else steps(values, "", 0, output)

    return work


def are_equal(first: Array, second: Array) -> bool:
    kind = kind_of(first)
    with kind.current(kind.device(first)):
        return bool((first == second).all())
