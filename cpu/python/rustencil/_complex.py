"""Complex arrays and weights. A linear filter takes their real and imaginary parts apart."""

import math
import numbers
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

import numpy as np

from . import _requests
from ._arguments import Option, chosen_axes
from ._chain import Build
from ._definitions import linear
from ._errors import ArgumentTypeError, warn
from ._evaluate import delivered
from ._jobs import own_typed_statistic
from ._kinds import Array, kind_of
from ._native import MOST_AXES
from ._options import holds_complex, thawed
from ._types import COMPLEX, DType, complex_for, is_type, type_name

# It takes a filter, its options, an array, and the type of the result.
Filter = Callable[[Build, Sequence[Option], Array, str], Array]

LINEAR = (linear.weighted, linear.slope, linear.laplace, linear.gaussian_laplace, _requests.gaussian)
# These are linear if their kind is a sum or a mean.
STATISTICS = (_requests.statistic, _requests.along, own_typed_statistic)


def filtered(
    build: Build, options: Sequence[Option], values: Array, output: Array | DType, dtype: str, real_filter: Filter
) -> Array:
    """`dtype` is the result's type as it was asked for."""
    is_complex = type_name(values.dtype) in COMPLEX
    has_complex_weights = build is linear.weighted and holds_complex(options[3])
    if holds_complex(options[2]) and not is_complex:
        raise ArgumentTypeError(f"cval is {thawed(options[2])}; it can be complex only if the input is")
    if holds_complex((*options[:2], *options[3 + has_complex_weights :])):
        raise TypeError("only the input, the weights and cval can be complex")
    if not (build in (*LINEAR, linear.gradient_magnitude) or (build in STATISTICS and options[3] in ("sum", "mean"))):
        raise TypeError(f"{values.dtype} is not supported by this filter, which is not linear; filter a part, or abs")
    dtype, output = complex_output(dtype, output)
    axes, mode, cval, *own = thawed(tuple(options))
    if not isinstance(cval, numbers.Complex):
        raise TypeError(f"cval is {cval!r}; it must be a number")
    kind, part_type = kind_of(values), COMPLEX[dtype]
    parts = [(values.real, cval.real), (values.imag, cval.imag)] if is_complex else [(values, cval)]

    # The parts can be two channels of one array, if they have the same edge and the window leaves a last axis out.
    are_alike = is_complex and cval.real == cval.imag and build is not linear.slope and 0 < values.ndim < MOST_AXES
    pairs = kind.as_pairs(values) if are_alike else None

    def by_pairs(build: Build, *own: Option) -> Array:
        options = chosen_axes(axes, values.ndim), mode, cval.real, *own
        return kind.from_pairs(real_filter(build, options, pairs, part_type))

    def by_parts(build: Build, *own: Option) -> list[Array]:
        if pairs is not None:
            both = by_pairs(build, *own)
            return [both.real, both.imag]
        return [real_filter(build, (axes, mode, edge, *own), part, part_type) for part, edge in parts]

    def whole(build: Build, *own: Option) -> Array:
        return kind.complex(*by_parts(build, *own)) if pairs is None else by_pairs(build, *own)

    with kind.current(kind.device(values)):
        if build is linear.gradient_magnitude:
            places = range(len(chosen_axes(axes, values.ndim)))
            slopes = [whole(linear.derivative, place, 1, *own) for place in places]
            result = reduce(add, [slope * slope for slope in slopes]) ** 0.5 if slopes else values + 0
        elif has_complex_weights:
            weights = np.conj(own[0]) if own[1] == "correlate" else own[0]
            real, imaginary = (by_parts(build, part(weights), *own[1:]) for part in (np.real, np.imag))
            sums = (real[0] - imaginary[1], real[1] + imaginary[0]) if is_complex else (real[0], imaginary[0])
            result = kind.complex(*sums)
        else:
            result = whole(build, *own)
    return delivered(result, output)


def with_nan(values: Array, nodata: float | None) -> Array:
    """A cell is missing as a whole, so it must be NaN in both parts. NumPy's NaN has an imaginary part of 0."""
    kind = kind_of(values)
    with kind.current(kind.device(values)):
        is_missing = values != values  # noqa: PLR0124 (it finds NaN in every library)
        if nodata is not None:
            is_missing = is_missing | (values == float(nodata))
        return kind.replaced(values, is_missing, complex(math.nan, math.nan))


def complex_output(dtype: str, output: Array | DType) -> tuple[str, Array | DType]:
    """The result's type, and that or the array to fill."""
    fills = output is not None and not is_type(output)
    if dtype not in COMPLEX:
        if fills:
            raise ArgumentTypeError(f"the result is complex, and the output holds {dtype}")
        dtype = complex_for(dtype)
        # Programs filter this warning of SciPy's by its first words.
        warn(f"promoting specified output dtype to complex: the result is {dtype}")
    return dtype, output if fills else dtype
