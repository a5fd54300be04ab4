"""Describes a simulation to the compiled part, and lends it the arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arguments import integer, real
from ._kinds import NUMPY, Array, kind_of
from ._types import type_code
from ._wrappers import EXPORTED, wrapper_of

Sides = Mapping[int | tuple[int, str], str]
Places = Sequence[float] | Sequence[Sequence[float]] | Array
ENDS = {"low": False, "high": True}


class Simulation(NamedTuple):
    kind: str
    boundary: str
    sides: list[tuple[int, bool, str]]
    spacing: Sequence[float] = (1.0,)
    hold: Array | None = None
    dt: float | None = None
    medium: object = 0.0
    source: object = 0.0
    velocity: object = 0.0
    order: int = 2
    ricker: float | None = None
    at: list[list[float]] | None = None
    receivers: list[list[float]] | None = None
    weights: Sequence[float] = ()
    sizes: Sequence[int] = ()


def named(boundary: object) -> str:
    if not isinstance(boundary, str):
        raise TypeError(f"a boundary is a name such as 'insulated' or 'fixed:100', and not {boundary!r}")
    return boundary


def listed(sides: Sides | None) -> list[tuple[int, bool, str]]:
    if not isinstance(sides, Mapping | None):
        raise TypeError(f"sides is {sides!r}; it must be a dict such as {{(0, 'low'): 'fixed:100'}}")
    found = []
    for place, boundary in (sides or {}).items():
        axis, ends = (place[0], place[1:]) if isinstance(place, tuple) else (place, tuple(ENDS))
        if not isinstance(axis, int | np.integer) or axis < 0 or not ends or not set(ends) <= set(ENDS):
            raise ValueError(f"a side is an axis from 0, or a pair such as (0, 'low'), and not {place!r}")
        found += [(integer("a side's axis", axis), ENDS[end], named(boundary)) for end in ends]
    return found


def spacings(spacing: float | Sequence[float]) -> list[float]:
    return [real("spacing", step) for step in np.ravel(spacing).tolist()]


def places(name: str, given: Places | None) -> list[list[float]] | None:
    """One place, or a row for each."""
    if given is None:
        return None
    rows = kind_of(given).to_host(given)
    if rows.ndim not in (1, 2) or rows.dtype.kind not in "iuf" or (rows <= -1).any():
        raise ValueError(
            f"{name} is {given!r}; it must list an index from 0 for each axis, or have a row of those each"
        )
    listed: list[list[float]] = np.atleast_2d(rows).astype(float).tolist()
    return listed


def own_cells(array: Array) -> Array:
    """An array that only exports its memory would otherwise be copied to the host."""
    return EXPORTED.cells(array) if wrapper_of(array) is EXPORTED else array


class Site:
    """Where a simulation runs: on its field's device, and on the stream that was current at its start."""

    def __init__(self, field: Array) -> None:
        self.kind = kind_of(field)
        self.shape, self.device = tuple(field.shape), self.kind.device(field)
        if not self.shape:
            raise ValueError("the field is a single number; it needs 1 to 3 axes")
        self.stream, self.owner = self.kind.stream(self.device)

    def described(self, simulation: Simulation, medium: str = "medium") -> Simulation:
        """Checks its numbers, and lends its arrays. `medium` is the caller's word for that field."""
        if simulation.hold is not None and np.ndim(own_cells(simulation.hold)) == 0:
            raise TypeError(f"hold is {simulation.hold!r}; it must be an array of the field's shape")
        names = ("medium", "source", "velocity") + ("hold",) * (simulation.hold is not None)
        checked: dict[str, Any] = {
            name: self.values(medium if name == "medium" else name, getattr(simulation, name)) for name in names
        }
        checked |= {
            name: real(name, value) for name in ("dt", "ricker") if (value := getattr(simulation, name)) is not None
        }
        order = integer("order", simulation.order, 0, 1 << 31)
        return simulation._replace(boundary=named(simulation.boundary), order=order, **checked)

    def values(self, name: str, values: float | Array) -> object:
        """A number, or an array that is lent on our device."""
        kind = kind_of(values := own_cells(values))
        if kind is NUMPY and np.ndim(values) == 0:
            return float(real(name, values))
        values = adopted(values)
        if kind is NUMPY:
            return self.lend(self.kind.from_host(values, self.device))
        if kind.name != self.kind.name:
            raise TypeError(f"the field is of {self.kind.name}, and another array of {kind.name}")
        return self.lend(values)

    def lend(self, array: Array) -> object:
        lent, current = self.kind.lend(array), self.kind.stream(self.device)[0]
        if current != self.stream:
            _native.synchronize(lent, current)
        return lent


def adopted(array: Array) -> Array:
    """An array that can be lent, of a type that the kernels have."""
    array = kind_of(array := own_cells(array)).adopt(array)
    type_code(array.dtype)
    return array
