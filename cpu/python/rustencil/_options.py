"""Turns a call's options into keys of a cache, and back."""

import numbers
import reprlib
import struct
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arguments import DefaultMode, Option
from ._kinds import kind_of
from ._types import DType

# Values of these types that are equal mean the same. That is untrue of 1, 1.0 and 1 + 0j, and of 0.0 and -0.0.
EXACT = frozenset([int, str, DefaultMode, bool, type(None)])
# The cache tells the types of whole options apart, though not those of their items.
PLAIN = EXACT | {float}
# NumPy's letters for the kinds of cell whose bytes make a key.
NUMBERS_AND_TEXT = "biufcU"
FLOAT = struct.Struct("d")
# An array of more cells is no list of values for the axes, and Python's numbers would take several times its memory.
MOST_LISTED = 64
# An item of a tuple, with the number that it refers to.
ITEM_BYTES = 64


class Cells(NamedTuple):
    """An array's values, as a key."""

    shape: tuple[int, ...]
    dtype: DType
    data: bytes


class FloatBits(bytes):
    """A float as a key, which equals no int and tells the two zeros apart."""

    __slots__ = ()


@dataclass(frozen=True, repr=False)
class Unusable:
    """Stands for a value that no option takes, until it meets the check that knows the option's name."""

    text: str

    def __repr__(self) -> str:
        return self.text


FROZEN = EXACT | {Cells, FloatBits, Unusable}


def cells_of(array: NDArray[Any]) -> Cells:
    # A named tuple's own constructor would take twice as long.
    return tuple.__new__(Cells, (array.shape, array.dtype, array.tobytes()))


def frozen(value: Option) -> Hashable:
    if type(value) is np.ndarray and value.dtype.kind in NUMBERS_AND_TEXT:
        return cells_of(value)
    if type(value) is float:
        return FloatBits(FLOAT.pack(value))
    if type(value) in FROZEN:
        known: Hashable = value
        return known
    if type(value) in (tuple, list):
        return tuple([item if type(item) in FROZEN else frozen(item) for item in value])
    if isinstance(value, str):
        # NumPy would take the name of an enum's member, and not its value.
        return str.__str__(value)
    array = kind_of(value).to_host(value)
    if array.dtype.kind in NUMBERS_AND_TEXT:
        return cells_of(array)
    if array.dtype == object:
        if array.ndim > 0 or isinstance(value, np.ndarray):
            return frozen(array.tolist())
        if isinstance(value, numbers.Real):
            return frozen(float(value))
        if isinstance(value, Iterable) and not isinstance(value, Mapping):
            return frozen(list(value))
    return Unusable(reprlib.repr(value))


def thawed(value: Option) -> Option:
    if isinstance(value, FloatBits):
        return FLOAT.unpack(value)[0]
    if isinstance(value, Cells):
        cells = np.ndarray(value.shape, value.dtype, value.data)
        return cells.tolist() if cells.size <= MOST_LISTED else cells
    return [thawed(item) for item in value] if isinstance(value, tuple) else value


def bytes_of(value: Hashable) -> int:
    """About how much memory a frozen option holds."""
    if isinstance(value, Cells):
        return len(value.data)
    return sum(map(bytes_of, value)) if isinstance(value, tuple) else ITEM_BYTES


def holds_complex(value: Hashable) -> bool:
    if isinstance(value, Cells):
        return bool(value.dtype.kind == "c")
    return isinstance(value, tuple) and any(map(holds_complex, value))


def real_parts(value: Hashable) -> Hashable:
    if isinstance(value, Cells):
        return frozen(np.ndarray(value.shape, value.dtype, value.data).real)
    return tuple(map(real_parts, value)) if isinstance(value, tuple) else value
