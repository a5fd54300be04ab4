"""Checks single arguments. Each error names the argument as the caller wrote it."""

import numbers
import operator
import sys
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, ArgumentTypeError, AxisError

T = TypeVar("T")
# An option as the caller gave it, with lists for its sequences and small arrays. It has yet to be checked.
Option = Any

# Far beyond any array, and still within the compiled part's integers.
LARGEST = 1 << 62


class DefaultMode(str):
    """Tells the default mode from one that the caller chose, since a trailing window has another default."""


REFLECT = DefaultMode("reflect")


def integer(name: str, value: Option, least: int = -LARGEST, most: int = LARGEST) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= whole <= most:
        limit = f"at least {least}" if whole < least else f"at most {most}"
        raise ArgumentError(f"{name} is {whole}; it must be {limit}")
    return whole


def real(name: str, value: Option) -> float:
    """Python's own int or float. An int stays one, since a float would round those of 64 bits."""
    if type(value) is float or (type(value) is int and abs(value) <= LARGEST):
        return value
    if getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise ArgumentTypeError(f"{name} is {value!r}; it must be a real number")
    if not isinstance(value, numbers.Integral):
        return float(value)
    if abs(int(value)) > sys.float_info.max:
        raise ArgumentError(f"{name} is too large for any type of cell")
    return int(value)


def extent(name: str, value: Option) -> float:
    if not 0 <= (number := real(name, value)) <= sys.float_info.max:
        raise ArgumentError(f"{name} is {number}; it must be finite, and at least 0")
    return float(number)


def choice(name: str, value: Option, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} {value!r} is not supported; the choices are {', '.join(choices)}")
    return value


def each(name: str, value: Option, count: int, convert: Callable[[str, Option], T]) -> list[T]:
    """One value for all the axes, or one for each."""
    values = value if isinstance(value, list | np.ndarray) else [value] * count
    if len(values) != count:
        raise ArgumentError(f"{name} has {len(values)} values, and there are {count} axes to filter")
    return [convert(name, item) for item in values]


def one_axis(axis: Option) -> int | str:
    """Refuses what `axes` would take for several. A name is looked up later."""
    return axis if type(axis) is int or isinstance(axis, str) else integer("axis", axis)


def chosen_axes(axes: Option, rank: int) -> list[int]:
    given = range(rank) if axes is None else axes if isinstance(axes, list) else [axes]
    chosen = []
    for axis in given:
        if isinstance(axis, str):
            raise ArgumentTypeError(f"axis {axis!r} is a name, and this array's axes have none; give an integer")
        if not -rank <= integer("an axis", axis) < rank:
            raise AxisError(f"axis {axis} does not exist in an array of {rank} axes")
        chosen.append(int(axis) % rank)
    if len(set(chosen)) < len(chosen):
        raise ArgumentError(f"axes {axes} names an axis twice")
    return chosen


def dense(name: str, values: Option, rank: int) -> NDArray[np.float64]:
    """Weights, a footprint or a structure, for a window on so many axes."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ArgumentError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "biuf":
        raise ArgumentTypeError(f"{name} must be an array of real numbers, and is {values!r}")
    if array.ndim != rank:
        raise ArgumentError(f"{name} has {array.ndim} axes, and there are {rank} to filter")
    if array.size == 0:
        raise ArgumentError(f"{name} has shape {array.shape}; every size is at least 1")
    return array.astype(np.float64, copy=False)
