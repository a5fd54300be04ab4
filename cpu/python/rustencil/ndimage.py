"""The filters of `scipy.ndimage`, with its signatures and result types, for NumPy, CuPy, PyTorch, JAX and Dask.

A GPU's array is filtered where it is, on its library's current stream, and the result is of the same kind. An argument
that is not supported raises an error. `docs/operations.md` lists where the arithmetic differs from SciPy's: most of all,
integer results are rounded and saturated, and not truncated and wrapped.

A Dask array, of NumPy's or CuPy's chunks, gives a lazy one with the same chunks. Its halo follows from the filter.
"""

from collections.abc import Sequence
from operator import index

from . import _requests
from ._apply import apply
from ._kinds import Array, DType

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "percentile_filter",
    "rank_filter",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
    "white_tophat",
]

# An array to fill, or the type of a new one.
Output = Array | DType | None
Integers = int | Sequence[int]
Reals = float | Sequence[float]
Modes = str | Sequence[str]
Radii = int | Sequence[int | None] | None


def correlate(
    input: Array,
    weights: Array,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The weighted sum of each window."""
    return apply(_requests.weighted, input, output, "correlate", weights, mode, cval, origin, axes)


def correlate1d(
    input: Array,
    weights: Array,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`correlate` along one axis."""
    return apply(_requests.weighted, input, output, "correlate", weights, mode, cval, origin, index(axis))


def convolve(
    input: Array,
    weights: Array,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The weighted sum of each window, with the weights reversed."""
    return apply(_requests.weighted, input, output, "convolve", weights, mode, cval, origin, axes)


def convolve1d(
    input: Array,
    weights: Array,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`convolve` along one axis."""
    return apply(_requests.weighted, input, output, "convolve", weights, mode, cval, origin, index(axis))


def gaussian_filter(
    input: Array,
    sigma: Reals,
    order: Integers = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: Radii = None,
    axes: Integers | None = None,
) -> Array:
    """A Gaussian blur, or its derivative."""
    return apply(_requests.gaussian, input, output, sigma, order, mode, cval, truncate, radius, axes)


def gaussian_filter1d(
    input: Array,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """`gaussian_filter` along one axis."""
    return apply(_requests.gaussian, input, output, sigma, order, mode, cval, truncate, radius, index(axis))


def uniform_filter(
    input: Array,
    size: Integers = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The mean of each window."""
    return apply(_requests.windowed, input, output, "mean", size, None, None, mode, cval, origin, axes)


def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`uniform_filter` along one axis."""
    return apply(_requests.along, input, output, "mean", size, mode, cval, origin, axis)


def minimum_filter(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The least cell of each window."""
    return apply(_requests.windowed, input, output, "min", size, footprint, None, mode, cval, origin, axes)


def minimum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`minimum_filter` along one axis."""
    return apply(_requests.along, input, output, "min", size, mode, cval, origin, axis)


def maximum_filter(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The greatest cell of each window."""
    return apply(_requests.windowed, input, output, "max", size, footprint, None, mode, cval, origin, axes)


def maximum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """`maximum_filter` along one axis."""
    return apply(_requests.along, input, output, "max", size, mode, cval, origin, axis)


def median_filter(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The middle cell of each sorted window, or the upper of the middle two."""
    return apply(_requests.ranked, input, output, "percentile", 50, size, footprint, mode, cval, origin, axes)


def percentile_filter(
    input: Array,
    percentile: float,
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The cell at a percentile of each sorted window."""
    return apply(_requests.ranked, input, output, "percentile", percentile, size, footprint, mode, cval, origin, axes)


def rank_filter(
    input: Array,
    rank: int,
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The cell at an index of each sorted window."""
    return apply(_requests.ranked, input, output, "rank", rank, size, footprint, mode, cval, origin, axes)


def sobel(input: Array, axis: int = -1, output: Output = None, mode: Modes = "reflect", cval: float = 0.0) -> Array:
    """The slope along one axis, smoothed along the others."""
    return apply(_requests.sobel, input, output, axis, mode, cval)


def laplace(
    input: Array, output: Output = None, mode: Modes = "reflect", cval: float = 0.0, *, axes: Integers | None = None
) -> Array:
    """The sum of the second differences."""
    return apply(_requests.laplace, input, output, mode, cval, axes)


def grey_erosion(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    structure: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The least cell of each window. A `structure` must be flat."""
    return apply(_requests.windowed, input, output, "min", size, footprint, structure, mode, cval, origin, axes)


def grey_dilation(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    structure: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The greatest cell of each reversed window. A `structure` must be flat."""
    return apply(_requests.windowed, input, output, "dilate", size, footprint, structure, mode, cval, origin, axes)


def grey_opening(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    structure: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """An erosion and then a dilation. A `structure` must be flat."""
    return apply(_requests.windowed, input, output, "open", size, footprint, structure, mode, cval, origin, axes)


def grey_closing(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    structure: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """A dilation and then an erosion. A `structure` must be flat."""
    return apply(_requests.windowed, input, output, "close", size, footprint, structure, mode, cval, origin, axes)


def white_tophat(
    input: Array,
    size: Integers | None = None,
    footprint: Array | None = None,
    structure: Array | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Integers | None = None,
) -> Array:
    """The input less its opening. A `structure` must be flat."""
    return apply(_requests.windowed, input, output, "tophat", size, footprint, structure, mode, cval, origin, axes)
