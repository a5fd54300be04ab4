"""Simulations on NumPy arrays."""

import numpy as np
import pytest
from scipy import ndimage as scipy

import rustencil

ROD = np.array([1.0, 0.0, 4.0, 0.0, 0.0])


def after(stepper, steps):
    stepper.advance(steps)
    return stepper.field().tolist()


def test_heat_takes_its_options():
    assert after(rustencil.heat(ROD, dt=0.25), 2) == [1, 1.375, 1.5625, 1, 0]
    assert after(rustencil.heat(ROD, np.full(5, 4), dt=0.25, spacing=2, hold=ROD == 4), 2)[1] == 1.875
    assert after(rustencil.heat(ROD, 0, source=ROD, dt=0.5, sides={(0, "high"): "fixed:7"}), 2) == [1, 0, 8, 0, 7]
    assert ROD[1] == 0


def test_a_plate_settles():
    plate = rustencil.heat(np.zeros((21, 21)), sides={(0, "low"): "fixed:100"})
    plate.settle(1e-12, 100_000)
    assert plate.field()[10, 10] == pytest.approx(25, abs=1e-8) and plate.dt == 0.225 and plate.step > 100


def test_settling_looks_at_every_hundredth_step_however_long_it_takes():
    # A short rod that conducts badly takes many steps, and each is cheap.
    rod, plain = (rustencil.heat(np.zeros(3), dt=1.25e-5, sides={(0, "low"): "fixed:1"}) for _ in range(2))
    rod.advance(7)
    rod.settle(1e-8, 10**7)
    before, last = after(plain, rod.step - 101), after(plain, 1)
    assert rod.step > 2**18 and rod.step % 100 == 0 and np.abs(np.subtract(last, before)).max() > 1e-8
    assert after(plain, 100) == rod.field().tolist()


def test_waves_take_their_options():
    assert after(rustencil.wave(ROD, 0, velocity=3, dt=1), 2)[1] == 6
    assert after(rustencil.wave(ROD, 0, source=[1, 5], at=[1], dt=1), 2)[1] == 6
    wave = rustencil.wave(np.zeros((60, 60), "f4"), order=4, ricker=0.1, boundary="absorbing:15")
    peak, late = (np.abs(after(wave, steps)).max() for steps in (40, 400))
    assert wave.field().dtype == "f4" and late < peak / 100


def test_iterate_correlates_and_a_field_can_be_replaced():
    field, weights = np.random.default_rng(1).random((9, 11)), np.random.default_rng(2).random((3, 3))
    stepper = rustencil.iterate(np.zeros((9, 11)), weights, boundary="periodic")
    stepper.set_field(field)
    expected = scipy.correlate(scipy.correlate(field, weights, mode="wrap"), weights, mode="wrap")
    np.testing.assert_allclose(after(stepper, 2), expected, rtol=1e-14)


def test_mistakes_raise():
    for call, error, cause in [
        (lambda: rustencil.heat(ROD, dt=1), ValueError, "unstable"),
        (lambda: rustencil.heat(ROD, boundary="open"), ValueError, "the boundaries are"),
        (lambda: rustencil.heat(ROD, sides={(0, "left"): "fixed"}), ValueError, "a side is"),
        (lambda: rustencil.heat(ROD, sides={"low": "fixed"}), ValueError, "a side is"),
        (lambda: rustencil.heat(ROD, sides={0: 100}), TypeError, "fixed:100"),
        (lambda: rustencil.heat(ROD, sides=[0]), TypeError, "must be a dict"),
        (lambda: rustencil.heat(ROD, sides={10**30: "fixed"}), ValueError, "a side's axis is"),
        (lambda: rustencil.heat(ROD, boundary=0), TypeError, "fixed:100"),
        (lambda: rustencil.heat(1.0), ValueError, "single number"),
        (lambda: rustencil.heat(ROD, hold=True), TypeError, "must be an array"),
        (lambda: rustencil.heat(ROD, np.complex128(1 + 2j)), TypeError, "diffusivity is .* must be a real number"),
        (lambda: rustencil.heat(ROD).settle(1, -1), ValueError, "at least 1"),
        (lambda: rustencil.wave(ROD, at=2), ValueError, "an index from 0"),
        (lambda: rustencil.wave(ROD, at=[-1]), ValueError, "an index from 0"),
        (lambda: rustencil.iterate(ROD, np.ma.masked_equal([1, 2, 3], 2)), TypeError, "mask"),
        (lambda: rustencil.heat(ROD, np.ones(4)), ValueError, "has shape"),
        (lambda: rustencil.heat(ROD).advance(-1), ValueError, "at least 0"),
        (lambda: rustencil.heat(ROD).settle(0, 1), RuntimeError, "did not converge"),
        (lambda: rustencil.iterate(ROD, [1]).set_source(1), ValueError, "have a source"),
        (lambda: rustencil.wave(ROD, source=1, ricker=0.1), ValueError, "not both"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    stepper = rustencil.iterate(ROD, [9, 9, 9])
    stepper.advance(1000)
    with pytest.raises(FloatingPointError):
        stepper.check()


def test_a_series_counts_from_its_start_and_one_in_the_past_warns():
    pulse, late, padded = np.arange(1.0, 6), rustencil.wave(np.zeros((9, 9))), rustencil.wave(np.zeros((9, 9)))
    late.advance(5)
    with pytest.warns(UserWarning, match="ends at step 4, and the wave is at step 5; .* start=5"):
        late.set_source(pulse)
    late.set_source(pulse, start=7)
    padded.set_source(np.pad(pulse, (7, 0)))
    late.advance(10)
    padded.advance(15)
    assert late.field().any() and (late.field() == padded.field()).all()
    with pytest.raises(ValueError, match="advance to step 3"):
        rustencil.heat(ROD).set_source(1, start=3)


@pytest.mark.filterwarnings("error")
def test_a_source_in_an_absorbing_layer_warns_unless_it_is_silent():
    field, note = np.zeros((20, 20)), r"the source at \[4, 10\] is in the absorbing layer, which is 5 cells deep"
    rustencil.wave(field, ricker=0.1, at=(5, 14), boundary="absorbing:5")
    with pytest.warns(UserWarning, match=note):
        rustencil.wave(field, ricker=0.1, at=(4, 10), boundary="absorbing:5")
    silent = rustencil.wave(field, at=(4, 10), boundary="absorbing:5")
    with pytest.warns(UserWarning, match=note):
        silent.set_source(1)


def survey(library):
    ground = library.zeros((50, 60), "f4")
    receivers = np.column_stack([np.full(5, 1.5), np.linspace(12, 47, 5)])
    sides = {(0, "low"): "free-surface"}
    return rustencil.wave(
        ground, order=4, ricker=0.1, at=[[9.5, 20], [4, 33.3]], receivers=receivers, boundary="pml:10", sides=sides
    )


def test_a_survey_goes_on_from_a_checkpoint(library, tmp_path):
    unbroken, first, second = survey(np), survey(library), survey(library)
    unbroken.advance(150), first.advance(90), first.save(tmp_path / "run.npz")
    second.restore(tmp_path / "run.npz"), second.advance(60)
    traces = second.traces()
    assert isinstance(traces, library.ndarray) and traces.shape == (150, 5) and abs(traces).max() > 0.01
    assert traces.tolist() == unbroken.traces().tolist() and second.field().tolist() == unbroken.field().tolist()
    with pytest.raises(ValueError, match="set of matched layers"):
        rustencil.wave(np.zeros((50, 60), "f4"), order=4).restore(tmp_path / "run.npz")
    with pytest.raises(ValueError, match="no receivers"):
        rustencil.heat(ROD).traces()


def test_probes_go_on_from_a_checkpoint(tmp_path):
    path, rod = tmp_path / "probes.csv", rustencil.heat([0.0, 0.0, 8.0, 0.0, 0.0], dt=0.25)
    probes = rod.probes(path, [[1], [2]])
    probes.record(), rod.save(tmp_path / "rod.npz"), rod.advance(2), probes.record(), probes.flush()
    del probes
    rod.restore(tmp_path / "rod.npz")
    probes = rod.probes(path, [[1], [2]], resume=True)
    rod.advance(1), probes.record(), probes.flush()
    assert path.read_text() == "step,time,u_1,u_2\n0,0.0,0.0,8.0\n1,0.25,2.0,4.0\n"


def test_poisson_takes_a_map_and_walls(library):
    sides = {(0, "low"): "convective:1:10", (0, "high"): "flux:2"}
    solution = rustencil.poisson(library.zeros(3), diffusivity=library.asarray([1.0, 2.0, 2.0]), sides=sides)
    np.testing.assert_allclose(solution.field.tolist(), [13, 14.5, 15.5])
