"""Simulations."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._kinds import NUMPY, Array, kind_of

Sides = Mapping[int | tuple[int, str], str]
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
    at: Sequence[int] | None = None
    weights: Sequence[float] = ()
    sizes: Sequence[int] = ()


def named(boundary: object) -> str:
    if not isinstance(boundary, str):
        raise TypeError(f"a boundary is a name such as 'insulated' or 'fixed:100', and not {boundary!r}")
    return boundary


def listed(sides: Sides | None) -> list[tuple[int, bool, str]]:
    found = []
    for place, boundary in (sides or {}).items():
        axis, ends = (place[0], place[1:]) if isinstance(place, tuple) else (place, tuple(ENDS))
        if not isinstance(axis, int | np.integer) or axis < 0 or not ends or not set(ends) <= set(ENDS):
            raise ValueError(f"a side is an axis from 0, or a pair such as (0, 'low'), and not {place!r}")
        found += [(axis, ENDS[end], named(boundary)) for end in ends]
    return found


class Stepper:
    """A simulation under way, which `heat`, `wave` and `iterate` start from a copy of a field.

    It works on the field's device, and on the stream that was current at its start.
    """

    def __init__(self, field: Array, simulation: Simulation) -> None:
        self._kind = kind_of(field)
        field = self._kind.adopt(field)
        self._shape, self._device = tuple(field.shape), self._kind.device(field)
        if not self._shape:
            raise ValueError("the field is a single number; it needs 1 to 3 axes")
        if simulation.hold is not None and np.ndim(simulation.hold) == 0:
            raise TypeError(f"hold is {simulation.hold!r}; it must be an array of the field's shape")
        self._stream, owner = self._kind.stream(self._device)
        names = ("medium", "source", "velocity") + ("hold",) * (simulation.hold is not None)
        lent: dict[str, Any] = {name: self._values(getattr(simulation, name)) for name in names}
        simulation = simulation._replace(boundary=named(simulation.boundary), **lent)
        self._native = _native.Stepper(simulation, self._kind.lend(field), self._stream, owner)

    def _values(self, values: float | Array) -> object:
        """A number, or an array that is lent on our device."""
        kind = kind_of(values)
        if kind is NUMPY and np.ndim(values) == 0:
            return float(NUMPY.adopt(values))
        if kind is NUMPY:
            return self._lend(self._kind.from_host(NUMPY.adopt(values), self._device))
        if kind.name != self._kind.name:
            raise TypeError(f"the field is of {self._kind.name}, and another array of {kind.name}")
        return self._lend(kind.adopt(values))

    def _lend(self, array: Array) -> object:
        lent, current = self._kind.lend(array), self._kind.stream(self._device)[0]
        if current != self._stream:
            _native.synchronize(lent, current)
        return lent

    @property
    def step(self) -> int:
        """How many steps have been taken."""
        return self._native.facts()[0]

    @property
    def dt(self) -> float:
        """The time that a step takes."""
        return self._native.facts()[1]

    def advance(self, steps: int) -> None:
        """Takes any number of steps. On a GPU they are only enqueued."""
        if steps < 0:
            raise ValueError(f"steps is {steps}; it must be at least 0")
        self._native.advance(steps)

    def settle(self, tolerance: float, most_steps: int) -> None:
        """Advances until a step changes no cell by more than `tolerance`, or raises after `most_steps`."""
        if most_steps < 1:
            raise ValueError(f"most_steps is {most_steps}; it must be at least 1")
        self._native.settle(tolerance, most_steps)

    def check(self) -> None:
        """Waits, and raises FloatingPointError if the field holds NaN or infinity."""
        self._native.check()

    def field(self) -> Array:
        """Waits, and gives a copy of the current values, of the first field's kind."""
        dtype = {"f32": "float32", "f64": "float64"}[self._native.facts()[2]]
        values = self._kind.empty(self._shape, dtype, self._device)
        self._native.read(self._lend(values))
        return values

    def set_field(self, values: Array) -> None:
        """Replaces the current values. A wave's earlier ones stay, so the change also acts as a push."""
        if np.shape(values) != self._shape:
            raise ValueError(f"the values have shape {np.shape(values)}, and the field has {self._shape}")
        self._native.write(self._values(values))

    def set_source(self, source: float | Array) -> None:
        """Replaces the source for the steps to come."""
        self._native.set_source(self._values(source))


def heat(
    field: Array,
    diffusivity: float | Array = 1.0,
    *,
    source: float | Array = 0.0,
    dt: float | None = None,
    spacing: float | Sequence[float] = 1.0,
    boundary: str = "fixed",
    sides: Sides | None = None,
    hold: Array | None = None,
) -> Stepper:
    """du/dt = div(diffusivity grad u) + source. By default `dt` is 0.9 of the stability limit.

    A boundary is "fixed", "fixed:VALUE", "insulated" or "periodic". `sides` gives others to some axes or ends, as in
    `{(0, "low"): "fixed:100", 1: "periodic"}`. Cells keep their first values where `hold` is above 0.
    """
    steps = np.ravel(spacing).tolist()
    return Stepper(field, Simulation("heat", boundary, listed(sides), steps, hold, dt, diffusivity, source))


def wave(
    field: Array,
    speed: float | Array = 1.0,
    *,
    order: int = 2,
    source: float | Array | None = None,
    ricker: float | None = None,
    at: Sequence[int] | None = None,
    velocity: float | Array = 0.0,
    dt: float | None = None,
    spacing: float | Sequence[float] = 1.0,
    boundary: str = "fixed",
    sides: Sides | None = None,
    hold: Array | None = None,
) -> Stepper:
    """d²u/dt² = speed² laplace(u) + a point source `at` a cell, which by default is the middle one.

    The source is a constant, its value at each step, or a wavelet whose peak frequency is `ricker`. The other options
    are those of `heat`, and a boundary may also be "absorbing" or "absorbing:CELLS".
    """
    if source is not None and ricker is not None:
        raise ValueError("give a source or a ricker frequency, and not both")
    if at is not None and (np.ndim(at) != 1 or min(map(operator.index, at), default=0) < 0):
        raise ValueError(f"at is {at!r}; it must list an index from 0 for each axis")
    steps, source = np.ravel(spacing).tolist(), 0.0 if source is None else source
    return Stepper(
        field, Simulation("wave", boundary, listed(sides), steps, hold, dt, speed, source, velocity, order, ricker, at)
    )


def iterate(
    field: Array, weights: Array, *, boundary: str = "fixed", sides: Sides | None = None, hold: Array | None = None
) -> Stepper:
    """Each step correlates the field with `weights`. The other options are those of `heat`."""
    cells = NUMPY.adopt(kind_of(weights).to_host(weights))
    values = cells.ravel().astype(float).tolist()
    return Stepper(field, Simulation("iterate", boundary, listed(sides), hold=hold, weights=values, sizes=cells.shape))
