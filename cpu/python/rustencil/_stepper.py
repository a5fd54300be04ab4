"""Simulations."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np

from . import _native
from ._arguments import integer, real
from ._errors import warn
from ._kinds import Array, kind_of
from ._simulation import Places, Sides, Simulation, Site, adopted, listed, own_cells, places, spacings
from ._types import float_for, type_name

# What the caller calls a simulation's medium.
MEDIA = {"heat": "diffusivity", "wave": "speed", "poisson": "diffusivity"}
MOST_STEPS = (1 << 64) - 1


class Stepper:
    """A simulation under way, which `heat`, `wave` and `iterate` start from a copy of a field.

    It works on the field's device, and on the stream that was current at its start.

    >>> rod = heat([0.0, 0.0, 8.0, 0.0, 0.0], dt=0.25)
    >>> rod.advance(1)
    >>> rod.step, rod.dt, rod.field()
    (1, 0.25, array([0., 2., 4., 2., 0.]))
    """

    def __init__(self, field: Array, simulation: Simulation) -> None:
        self._site = site = Site(field := adopted(field))
        simulation = site.described(simulation, MEDIA.get(simulation.kind, "medium"))
        self._is_wave = simulation.kind == "wave"
        self._native = _native.Stepper(simulation, site.kind.lend(field), site.stream, site.owner)
        self._receivers = len(simulation.receivers or ())
        self._warn_of_source_place()
        if note := self._native.note_on_receivers():
            warn(note)

    def _warn_of_source_place(self) -> None:
        if note := self._native.note_on_source():
            warn(note)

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
        self._native.advance(integer("steps", steps, 0, MOST_STEPS))

    def settle(self, tolerance: float, most_steps: int) -> None:
        """Advances until a step changes no cell by more than `tolerance`, or raises after `most_steps`."""
        self._native.settle(real("tolerance", tolerance), integer("most_steps", most_steps, 1, MOST_STEPS))

    def check(self) -> None:
        """Waits, and raises FloatingPointError if the field holds NaN or infinity."""
        self._native.check()

    def field(self) -> Array:
        """Waits, and gives a copy of the current values, of the first field's kind."""
        values = self._empty(self._site.shape)
        self._native.read(self._site.lend(values))
        return values

    def traces(self) -> Array:
        """What a wave's receivers have recorded, with a column for each. Row n holds the field after n steps.

        >>> string = wave([0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0], dt=1.0, receivers=[[1], [2.5]])
        >>> string.advance(3)
        >>> string.traces().tolist()
        [[0.0, 1.0], [0.0, 0.5], [1.0, 0.0]]
        """
        values = self._empty((self.step, self._receivers))
        self._native.read_traces(self._site.lend(values))
        return values

    def _empty(self, shape: tuple[int, ...]) -> Array:
        dtype = {"f32": "float32", "f64": "float64"}[self._native.facts()[2]]
        return self._site.kind.empty(shape, dtype, self._site.device)

    def save(self, path: str | PathLike[str]) -> None:
        """Waits, and writes a checkpoint: an NPZ file of all that has changed since the start."""
        self._native.save(path)

    def restore(self, path: str | PathLike[str]) -> None:
        """Goes on from a checkpoint, which does not hold the equation. So start this stepper as the first run did."""
        self._native.restore(path)

    def probes(self, path: str | PathLike[str], cells: Sequence[Sequence[int]], *, resume: bool = False) -> "Probes":
        """Starts a CSV file of some cells' values. With `resume`, it keeps an old file's rows up to the current step."""
        if np.ndim(cells) != 2:
            raise ValueError(f"cells is {cells!r}; it must list the cells, each with an index from 0 for each axis")
        indices = [[integer("a probe's index", index, 0) for index in cell] for cell in cells]
        return Probes(self._native.probes(path, indices, resume), self._native)

    def set_field(self, values: Array) -> None:
        """Replaces the current values. A wave's earlier ones stay, so the change also acts as a push."""
        if (shape := np.shape(own_cells(values))) != self._site.shape:
            raise ValueError(f"the values have shape {shape}, and the field has {self._site.shape}")
        self._native.write(self._site.values("values", values))

    def set_source(self, source: float | Array, *, start: int = 0) -> None:
        """Replaces the source for the steps to come. A wave's is silent before step `start`, from which a series counts.

        >>> string = wave([0.0, 0.0, 0.0], dt=0.5)
        >>> string.advance(10)
        >>> string.set_source([4.0], start=string.step)
        >>> string.advance(1)
        >>> string.field()
        array([0., 1., 0.])
        """
        start, shape = integer("start", start, 0, MOST_STEPS), np.shape(own_cells(source))
        self._native.set_source(self._site.values("source", source), start)
        self._warn_of_source_place()
        if self._is_wave and shape and 0 < shape[0] <= self.step - start:
            last, step = start + shape[0] - 1, self.step
            warn(f"the source ends at step {last}, and the wave is at step {step}; to play it now, give start={step}")


class Probes:
    """A CSV file of some cells' values over time, which `Stepper.probes` starts."""

    def __init__(self, native: _native.Probes, stepper: _native.Stepper) -> None:
        self._native, self._stepper = native, stepper

    def record(self) -> None:
        """Waits for the stepper, and adds a row: its step, the time, and the cells' values."""
        self._native.record(self._stepper)

    def flush(self) -> None:
        """Puts the rows so far on the disk. Call it before saving a checkpoint, and at the end."""
        self._native.flush()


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

    A boundary is "fixed", "fixed:VALUE", "insulated", "periodic", "antisymmetric", "flux:VALUE" or
    "convective:COEFFICIENT:AMBIENT". `sides` gives others to some axes or ends, as in
    `{(0, "low"): "fixed:100", 1: "periodic"}`. Cells keep their first values where `hold` is above 0.

    >>> rod = heat([0.0, 0.0, 0.0], sides={(0, "low"): "fixed:100"})
    >>> rod.settle(1e-9, 1000)
    >>> rod.field().round()
    array([100.,  50.,   0.])
    """
    steps = spacings(spacing)
    return Stepper(field, Simulation("heat", boundary, listed(sides), steps, hold, dt, diffusivity, source))


def wave(
    field: Array,
    speed: float | Array = 1.0,
    *,
    order: int = 2,
    source: float | Array | None = None,
    ricker: float | None = None,
    at: Places | None = None,
    receivers: Places | None = None,
    velocity: float | Array = 0.0,
    dt: float | None = None,
    spacing: float | Sequence[float] = 1.0,
    boundary: str = "fixed",
    sides: Sides | None = None,
    hold: Array | None = None,
) -> Stepper:
    """d²u/dt² = speed² laplace(u) + a point source `at` a place, which by default is the middle cell.

    A place counts cells along each axis, and may lie between them. `at` and `receivers` are one place, or a row for each.
    The source is a constant, a wavelet whose peak frequency is `ricker`, or an array with a row for each step, which has
    one value or one for each place. The other options are those of `heat`. In place of its flux and convection, a boundary
    may be "free-surface", "pml[:CELLS]" or "absorbing[:CELLS]".

    >>> string = wave([0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0], dt=1.0)
    >>> string.advance(2)
    >>> string.field()
    array([0., 1., 0., 0., 0., 1., 0.])
    """
    if source is not None and ricker is not None:
        raise ValueError("give a source or a ricker frequency, and not both")
    steps, source = spacings(spacing), 0.0 if source is None else source
    own = velocity, order, ricker, places("at", at), places("receivers", receivers)
    return Stepper(field, Simulation("wave", boundary, listed(sides), steps, hold, dt, speed, source, *own))


def iterate(
    field: Array, weights: Array, *, boundary: str = "fixed", sides: Sides | None = None, hold: Array | None = None
) -> Stepper:
    """Each step correlates the field with `weights`. The other options are those of `heat`.

    >>> drift = iterate([1.0, 0.0, 0.0, 0.0], [1, 0, 0], boundary="periodic")
    >>> drift.advance(2)
    >>> drift.field()
    array([0., 0., 1., 0.])
    """
    cells = adopted(kind_of(weights).to_host(weights))
    values = cells.ravel().astype(float).tolist()
    return Stepper(field, Simulation("iterate", boundary, listed(sides), hold=hold, weights=values, sizes=cells.shape))


class Solution(NamedTuple):
    """What `poisson` found."""

    field: Array
    # The iterations that it took.
    steps: int
    # The L2 norm of the residual, over that of the first guess.
    residual: float


def poisson(
    field: Array,
    source: float | Array = 0.0,
    *,
    diffusivity: float | Array = 1.0,
    tolerance: float = 1e-8,
    most_steps: int = 1000,
    spacing: float | Sequence[float] = 1.0,
    boundary: str = "fixed",
    sides: Sides | None = None,
    hold: Array | None = None,
) -> Solution:
    """Solves -div(diffusivity grad u) = source, until the residual has fallen to `tolerance` times its first size.

    `field` gives the values of the fixed and held cells, and a first guess at the others. The other options are those of
    `heat`.

    >>> poisson([0.0, 0.0, 0.0, 0.0, 8.0]).field.round(6)
    array([0., 2., 4., 6., 8.])
    """
    site = Site(field := adopted(field))
    simulation = Simulation("poisson", boundary, listed(sides), spacings(spacing), hold, None, diffusivity, source)
    simulation = site.described(simulation, MEDIA["poisson"])
    limits = real("tolerance", tolerance), integer("most_steps", most_steps, 1, MOST_STEPS)
    solved = site.kind.empty(site.shape, float_for(type_name(field.dtype)), site.device)
    return Solution(solved, *_native.poisson(simulation, site.lend(field), site.lend(solved), site.stream, *limits))
