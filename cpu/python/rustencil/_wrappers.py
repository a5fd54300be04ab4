"""Arrays that hold another: xarray's, pandas's, and those of libraries that only export their memory.

A filter works on the bare cells, and its result is wrapped in the same way.
"""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np

from ._arguments import Option
from ._errors import ArgumentError, AxisError, required
from ._kinds import KINDS, NUMPY, Array, Shape, is_compiling, kind_of, opaque
from ._types import DType

# DLPack's numbers for CUDA's device memory and its managed memory.
CUDA_DEVICE_TYPES = (2, 13)

# For each axis, the input's cell at which a result starts. None puts the result in the middle.
Starts = Sequence[int] | None


def kept(whole: Shape, part: Shape, starts: Starts) -> list[slice]:
    """The cells that have a result. Mode valid gives none to those near the ends."""
    lost = [own - left for own, left in zip(whole, part, strict=True)]
    # One of a chain's inputs may have lost fewer cells than another.
    starts = [(cells + 1) // 2 for cells in lost] if starts is None else list(map(min, starts, lost))
    return [slice(start, start + left) for start, left in zip(starts, part, strict=True)]


class Wrapper:
    # An output of this kind is filled by writing to its cells.
    lends_cells = True

    def cells(self, array: Array) -> Array:
        raise NotImplementedError

    def wrap(self, like: Array, result: Array, starts: Starts) -> Array:
        raise NotImplementedError

    def axis_names(self, array: Array) -> Sequence[Hashable]:
        return ()

    def release(self, cells: Array) -> None:
        """Ends a call's use of the cells."""


class Xarray(Wrapper):
    def cells(self, array: Array) -> Array:
        return array.data

    def wrap(self, like: Array, result: Array, starts: Starts) -> Array:
        wrapped = like[tuple(kept(like.shape, result.shape, starts))].copy(deep=False, data=result)
        # It says how the input was packed in a file, which may not hold the result.
        wrapped.encoding = {}
        return wrapped

    def axis_names(self, array: Array) -> Sequence[Hashable]:
        return tuple(array.dims)


class Pandas(Wrapper):
    lends_cells = False

    def cells(self, array: Array) -> Array:
        if (cells := array.to_numpy()).dtype != object:
            return cells
        try:
            return array.astype("Float64").to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise TypeError(f"the {type(array).__name__} holds more than numbers: {error}") from None

    def wrap(self, like: Array, result: Array, starts: Starts) -> Array:
        pandas, parts = sys.modules["pandas"], kept(like.shape, result.shape, starts)
        labels = [axis[part] for axis, part in zip(like.axes, parts, strict=True)]
        if like.ndim == 1:
            wrapped = pandas.Series(result, *labels, name=like.name, copy=False)
        else:
            wrapped = pandas.DataFrame(result, *labels, copy=False)
        wrapped.attrs = dict(like.attrs)
        return wrapped

    def axis_names(self, array: Array) -> Sequence[Hashable]:
        return ("index", "columns")[: array.ndim]


class Exported(Wrapper):
    """An array with DLPack or the CUDA array interface. On a GPU, CuPy orders its stream and allocates its results."""

    def cells(self, array: Array) -> Array:
        if not is_on_gpu(array):
            return np.from_dlpack(array)
        cupy = required("cupy", "CuPy", f"a {type(array).__name__} on a GPU")
        if not hasattr(array, "__cuda_array_interface__"):
            return cupy.from_dlpack(array)
        # CuPy would copy the cells to its current GPU. An empty array has no address, and so no GPU.
        address = array.__cuda_array_interface__["data"][0]
        with cupy.cuda.Device(cupy.cuda.runtime.pointerGetAttributes(address).device if address else None):
            return cupy.asarray(array)

    def release(self, cells: Array) -> None:
        """The array's library knows nothing of CuPy's stream, and may read or reuse the cells at once."""
        if (gpu := kind_of(cells).gpu(cells)) is not None:
            sys.modules["cupy"].cuda.get_current_stream(gpu).synchronize()

    def wrap(self, like: Array, result: Array, starts: Starts) -> Array:
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(result)
        if type(like).__module__.startswith("numba"):
            return required("numba.cuda", "Numba", "a result for Numba").as_cuda_array(result)
        return result


def is_on_gpu(array: Array) -> bool:
    if isinstance(getattr(array, "__cuda_array_interface__", None), Mapping):
        return True
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA_DEVICE_TYPES


LABELLED = [("xarray", "DataArray", Xarray()), ("pandas", "Series", Pandas()), ("pandas", "DataFrame", Pandas())]
EXPORTED = Exported()


def wrapper_of(array: object) -> Wrapper | None:
    if array is None or type(array) in KINDS or isinstance(array, np.ndarray | type | str | np.dtype):
        return None
    for library, name, wrapper in LABELLED:
        if isinstance(array, getattr(sys.modules.get(library), name, ())):
            return wrapper
    only_exports = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
    return EXPORTED if kind_of(array) is NUMPY and (only_exports or is_on_gpu(array)) else None


def bare(array: Array) -> Array:
    """An array of a library that has a `Kind`. Lists and the like become NumPy's, and a masked array stays one."""
    if type(array) in KINDS:
        return array
    if wrapper := wrapper_of(array):
        return bare(wrapper.cells(array))
    return np.asarray(array) if kind_of(array) is NUMPY and not np.ma.isMaskedArray(array) else array


def release(arrays: Sequence[Array], cells: Sequence[Array]) -> None:
    for array, own in zip(arrays, cells, strict=True):
        if wrapper := wrapper_of(array):
            wrapper.release(own)


def numbered(axes: Option, names: Sequence[Hashable]) -> Option:
    """Replaces the names of axes by their numbers."""
    if not names:
        return axes
    if not isinstance(axes, str):
        are_several = isinstance(axes, Iterable) and not isinstance(axes, Mapping) and getattr(axes, "ndim", 1) > 0
        return tuple(numbered(axis, names) for axis in axes) if are_several else axes
    if axes not in names:
        raise AxisError(f"no axis is named {axes!r}; the names are {', '.join(map(repr, names))}")
    return names.index(axes)


def unwrapped(
    compute: Callable[[list[Array], Array | DType, Option], Array],
    arrays: Sequence[Array],
    output: Array | DType,
    axes: Option = None,
    first_cells: Callable[[list[int]], Starts] | None = None,
    has_mask: bool = False,
) -> Array:
    """Calls `compute` with bare arrays and numbered axes. The first wrapped input of the result's rank wraps it.

    `first_cells` is given the arrays' ranks afterwards, if the result is smaller. A mask comes last, and wraps nothing.
    """
    if is_compiling():
        return opaque(unwrapped)(compute, arrays, output, axes, first_cells, has_mask)
    wrapped = [(wrapper, array) for array in arrays if (wrapper := wrapper_of(array))]
    fills = (outer := wrapper_of(output)) is not None and outer.lends_cells
    if not wrapped and not fills:
        return compute([bare(array) for array in arrays], output, axes)
    all_names = [wrapper.axis_names(array) for wrapper, array in wrapped if isinstance(wrapper, Xarray)]
    for names in all_names:
        if names != (longest := max(all_names, key=len))[len(longest) - len(names) :]:
            raise ArgumentError(f"arrays meet by position, and these have dimensions {longest} and {names}")
    axes = numbered(axes, wrapped[0][0].axis_names(wrapped[0][1])) if wrapped else axes
    cells = [bare(array) for array in arrays]
    target = bare(output) if fills else output
    result = compute(cells, target, axes)
    release([*arrays, output], [*cells, target])
    if fills or result is output:
        return output
    for array, own in zip(arrays[: len(arrays) - has_mask], cells, strict=False):
        is_whole = own.ndim == result.ndim and all(a >= b for a, b in zip(own.shape, result.shape, strict=True))
        if is_whole and (wrapper := wrapper_of(array)):
            if first_cells is None or own.shape == result.shape:
                return wrapper.wrap(array, result, None)
            return wrapper.wrap(array, result, first_cells([each.ndim for each in cells]))
    return result
