"""The filters that take a function."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from operator import add
from typing import Any, Unpack

import numpy as np

from .. import _requests
from .._apply import apply, converted
from .._arguments import REFLECT, Option, chosen_axes, each
from .._chain import Chain
from .._delegation import delegate
from .._errors import ArgumentError, negative_values_lost, warn
from .._evaluate import output_type
from .._kinds import Array, kind_of
from .._masked import any_masked
from .._options import frozen, thawed
from .._types import COMPLEX, float_for, type_name
from .._wrappers import unwrapped
from .keywords import Axes, Integers, Keywords, Modes, Output, with_keywords

KINDS = ("mean", "median", "min", "max", "sum", "std", "var")
# For each of NumPy's reducers: our kind of filter, and whether it leaves NaN out. They go by identity, since a caller's
# function need not be hashable.
REDUCERS = {
    id(getattr(np, prefix + kind)): (kind, prefix == "nan")
    for kind in KINDS
    for prefix in ("", "nan", "a")
    if hasattr(np, prefix + kind)
}


@with_keywords
def generic_filter(
    input: Array,
    function: Callable[..., Any],
    size: Integers | None = None,
    footprint: Array | None = None,
    output: Output = None,
    mode: Modes = REFLECT,
    cval: float = 0.0,
    origin: Integers = 0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
    **keywords: Unpack[Keywords],
) -> Array:
    """Calls a function with the cells of each window.

    NumPy's mean, median, min, max, sum, std and var, and their nan forms, run on our kernels. Only those take the modes
    and keywords below. Any other function goes to SciPy, or to CuPy for an array on a GPU.

    >>> generic_filter([1.0, np.nan, 3.0, 8.0], np.nanmedian, 3)
    array([1. , 2. , 5.5, 8. ])
    """
    (kind, omits), extras = REDUCERS.get(id(function), ("", False)), dict(extra_keywords or {})
    ddof = extras.pop("ddof") if kind in ("std", "var") and "ddof" in extras else 0
    if kind and not extra_arguments and not extras:
        # NumPy's nansum of no cells is 0.
        implied = {"nan": "omit"} | ({"min_count": 0} if kind == "sum" else {}) if omits else {}
        own = kind, size, footprint, origin, ddof
        return apply(_requests.statistic, input, output, {**implied, **keywords}, axes, mode, cval, *own)
    if keywords:
        raise TypeError(f"{min(keywords)} is only for NumPy's own reducers, such as np.mean, and not for {function!r}")
    options = {"size": size, "footprint": footprint, "output": output, "mode": mode, "cval": cval, "origin": origin}
    # CuPy and older versions of SciPy lack some of these.
    rare = {"extra_arguments": extra_arguments or None, "extra_keywords": extra_keywords, "axes": axes}
    given = {name: value for name, value in rare.items() if value is not None}
    return delegate("generic_filter", (input, function), options | given, keeps_labels=True)


def generic_laplace(
    input: Array,
    derivative2: Callable[..., Any],
    output: Output = None,
    mode: Modes = REFLECT,
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Array:
    """The sum over the axes of `derivative2(input, axis, output, mode, cval, *extra_arguments, **extra_keywords)`.

    Each term is asked for in floats, and the sum is rounded once.

    >>> generic_laplace([0, 0, 1, 0, 0], lambda cells, axis, *rest: correlate1d(cells, [1, -2, 1], axis, *rest))
    array([ 0,  1, -2,  1,  0])
    """
    return over_axes(False, derivative2, input, output, (axes, mode, cval), extra_arguments, extra_keywords)


def generic_gradient_magnitude(
    input: Array,
    derivative: Callable[..., Any],
    output: Output = None,
    mode: Modes = REFLECT,
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Array:
    """The length of the vector of a `derivative` along each axis. It is called as in `generic_laplace`.

    >>> generic_gradient_magnitude([[0, 3], [4, 7]], sobel)
    array([[20, 20],
           [20, 20]])
    """
    return over_axes(True, derivative, input, output, (axes, mode, cval), extra_arguments, extra_keywords)


@cache
def combination(terms: int, is_length: bool) -> Chain:
    return reduce(Chain.hypot if is_length else add, map(Chain.input, range(terms)))


def over_axes(
    is_length: bool,
    derivative: Callable[..., Any],
    input: Array,
    output: Output,
    shared: tuple[Option, Option, Option],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any] | None,
) -> Array:
    """The sum of the derivatives, or else their length."""
    if type(input) is Chain:
        raise TypeError("a chain's rank is unknown until it is called; combine the derivatives with + or hypot")
    if not callable(derivative):
        raise TypeError(f"the derivative is {derivative!r}; it must be a function")

    def compute(arrays: list[Array], output: Output, axes: Option) -> Array:
        values, (_, mode, cval) = arrays[0], shared
        chosen, modes = thawed(frozen((axes, mode)))
        chosen, source = chosen_axes(chosen, values.ndim), type_name(values.dtype)
        dtype = output_type(output) or source
        working = np.promote_types(float_for(source, dtype), source if source in COMPLEX else "float32")

        def term(axis: int, mode: str) -> Array:
            # As in SciPy, a function may fill the array that it is given and return nothing.
            own = np.zeros(values.shape, working) if type(values) is np.ndarray and len(chosen) == 1 else working
            result = derivative(values, axis, own, mode, cval, *arguments, **(keywords or {}))
            if result is None and own is working:
                raise ArgumentError("the derivative returned None; it must return an array")
            return own if result is None else result

        terms = list(map(term, chosen, each("mode", modes, len(chosen), lambda _, own: own)))
        if terms and not is_length and dtype.startswith("uint"):
            warn(*negative_values_lost(dtype))
        if len(terms) > 1 and source not in COMPLEX and dtype not in COMPLEX and not any_masked(terms):
            return combination(len(terms), is_length)(*terms, output=dtype if output is None else output)
        with kind_of(values).current(kind_of(values).device(values)):
            if not terms:
                total = values + 0
            else:
                total = reduce(add, [own * own for own in terms]) ** 0.5 if is_length else reduce(add, terms)
        return converted(total, dtype if output is None else output)

    return unwrapped(compute, [input], output, shared[0])
