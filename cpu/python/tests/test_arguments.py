"""What rustencil.ndimage takes and refuses, beside the values that it gives."""

import enum
import multiprocessing
import subprocess
import sys
import threading
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage as scipy

import rustencil
from rustencil import ndimage

IMAGE = np.random.default_rng(1).integers(0, 200, (6, 7)).astype("u2")


@pytest.mark.parametrize(
    "values",
    [
        IMAGE.tolist(),
        IMAGE.astype(">u2"),
        IMAGE > 100,
        np.broadcast_to(IMAGE[0], (6, 7)),
        np.frombuffer(b"\0" + IMAGE.tobytes(), "u2", offset=1).reshape(6, 7),
        np.rec.fromarrays([IMAGE.astype("u1"), IMAGE], names="a,b")["b"],
        IMAGE[:0],
    ],
    ids=["list", "big-endian", "bool", "broadcast", "unaligned", "field", "empty"],
)
def test_any_array_is_taken(values):
    result, expected = ndimage.median_filter(values, (2, 3)), scipy.median_filter(values, (2, 3))
    assert result.dtype == expected.dtype and np.array_equal(result, expected)


@pytest.mark.parametrize("place", [lambda a: a, lambda a: a[::-1], lambda a: np.zeros((7, 6), ">f8").T])
def test_an_output_is_filled_and_returned_even_if_it_is_the_input(place):
    values = IMAGE.copy()
    output = place(values)
    assert ndimage.maximum_filter(values, 3, output=output) is output
    assert np.array_equal(output, scipy.maximum_filter(IMAGE, 3))


def test_an_output_of_another_library_is_not_taken_for_its_type():
    zarr = pytest.importorskip("zarr")
    with pytest.raises(TypeError, match="cannot be filled"):
        ndimage.laplace(IMAGE, output=zarr.zeros(IMAGE.shape))


def test_a_size_may_be_a_whole_float():
    values = IMAGE.astype(float)
    np.testing.assert_allclose(ndimage.uniform_filter(values, 3.0), scipy.uniform_filter(values, 3.0), rtol=1e-13)


def test_the_documented_differences():
    line = np.array([0, 1, 1, 200], "u1")
    assert ndimage.uniform_filter1d(line, 3).tolist() == [0, 1, 67, 134]
    assert ndimage.correlate1d(line, [2, 0, -2]).tolist() == [0, 0, 0, 0]
    assert ndimage.median_filter([5, 1, 9, 3, 7, 2], footprint=[1, 0, 1, 1]).tolist() == [1, 5, 5, 3, 7, 2]
    assert np.isnan(ndimage.uniform_filter1d([1, np.nan, 1, 1, 1], 3)).tolist() == [True] * 3 + [False] * 2


def test_axes_that_the_window_skips_do_not_count():
    values = np.random.default_rng(2).random((3, 4, 5, 6, 2))
    for name, size in ("gaussian_filter", (0, 1, 1, 1, 0)), ("uniform_filter", (0, 2, 1, 3, 2)):
        np.testing.assert_allclose(getattr(ndimage, name)(values, size), getattr(scipy, name)(values, size), rtol=1e-13)
    assert np.array_equal(ndimage.minimum_filter(values, 3, axes=()), values)


def test_options_that_are_equal_and_differ_are_told_apart():
    line = np.array([1.0, 2.0])
    for weights, dtype in 2 * [([1, 2], "f8"), ([1 + 0j, 2 + 0j], "c16"), ([1.0, 2.0], "f8")]:
        np.testing.assert_array_equal(ndimage.correlate1d(line, weights), np.array([3, 5], dtype), strict=True)
    for keywords in {}, {"nan": "omit"}:
        for cval in 0.0, -0.0, 0, -0.0:
            edge = ndimage.minimum_filter1d(line, 2, mode="constant", cval=cval, **keywords)[0]
            assert edge == 0 and np.signbit(edge) == np.signbit(cval)
    for name, good, bad in ("origin", [1], [1.0]), ("min_count", 1, 1.0):
        ndimage.uniform_filter(line, 3, **{name: good})
        with pytest.raises(TypeError, match=f"{name} is 1.0"):
            ndimage.uniform_filter(line, 3, **{name: bad})


@pytest.mark.parametrize(
    "call",
    [
        lambda module: module.maximum_filter(IMAGE, {"y": 2, "x": 3}.values()),
        lambda module: module.maximum_filter(IMAGE, map(int, "23")),
        lambda module: module.maximum_filter(IMAGE, 3, axes={0}),
        lambda module: module.maximum_filter(IMAGE, 3, mode=enum.Enum("Edge", {"AROUND": "wrap"}, type=str).AROUND),
        lambda module: module.correlate1d(IMAGE, np.array([1, 2], object)),
        lambda module: module.correlate1d(IMAGE * 2, [Fraction(1, 2), 1]),
    ],
)
def test_an_option_may_be_any_iterable_number_or_string(call):
    np.testing.assert_array_equal(call(ndimage), call(scipy), strict=True)


def test_an_iterator_lasts_for_all_the_iterations():
    seed = np.arange(100) == 0
    assert ndimage.binary_dilation(seed, iterations=70, axes=iter([0])).sum() == 71


@pytest.mark.parametrize("is_lazy", [False, True])
def test_binary_morphology_takes_bools_that_hold_255_as_pillows_do(is_lazy):
    cells, mask = IMAGE > 30, IMAGE % 5 > 0
    loose, loose_mask = ((own * np.uint8(255)).view(bool) for own in (cells, mask))
    source = pytest.importorskip("dask.array").from_array(loose, 4) if is_lazy else loose
    expected = scipy.binary_erosion(cells, mask=mask).view("u1")
    for own in mask, loose_mask:
        assert np.array_equal(np.asarray(ndimage.binary_erosion(source, mask=own)).view("u1"), expected)
    assert np.array_equal(ndimage.binary_erosion(loose, output=np.zeros(IMAGE.shape)), scipy.binary_erosion(cells))


def test_an_array_with_no_axes_gives_one():
    result = ndimage.gaussian_gradient_magnitude(np.array(3j), 1)
    assert type(result) is np.ndarray and result == 3j
    assert ndimage.uniform_filter(np.ma.masked).mask


def test_weights_that_change_are_seen():
    weights = np.array([1.0, 0.0])
    assert ndimage.correlate1d([1.0, 2.0], weights).tolist() == [1, 1]
    weights[:] = 0, 1
    assert ndimage.correlate1d([1.0, 2.0], weights).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: ndimage.median_filter(IMAGE.astype(complex), 3), TypeError, "complex128"),
        (lambda: ndimage.sobel(IMAGE.astype(str)), TypeError, "<U5 is not supported"),
        (lambda: ndimage.sobel(IMAGE, output="M8[s]"), TypeError, "is not supported"),
        (lambda: ndimage.correlate1d(IMAGE, np.ma.masked_equal([1, 2], 2)), TypeError, "mask"),
        (lambda: ndimage.sobel(3.0), np.exceptions.AxisError, "0 axes"),
        (lambda: ndimage.median_filter(np.zeros((2,) * 4), 3), NotImplementedError, "spans 4 axes"),
        (lambda: ndimage.gaussian_filter1d(IMAGE, 1, axis=None), TypeError, "integer"),
        (lambda: ndimage.correlate1d(IMAGE, np.ones((2, 2)), axis=(0, 1)), TypeError, "integer"),
        (lambda: ndimage.convolve1d(IMAGE, np.ones((2, 2)), axis=None), TypeError, "integer"),
        (lambda: ndimage.correlate1d(IMAGE, [1j, 2], output=IMAGE.copy()), RuntimeError, "result is complex"),
        (lambda: ndimage.correlate1d(IMAGE, [1j, 2], cval=1j), ValueError, "only if the input is"),
        (lambda: ndimage.gaussian_filter(IMAGE, 1j), TypeError, "can be complex"),
        (lambda: ndimage.laplace(IMAGE, mode="edge"), RuntimeError, "'edge' is not supported"),
        (lambda: ndimage.laplace(IMAGE, mode={}), ValueError, "mode {} is not supported"),
        (lambda: ndimage.laplace(IMAGE, cval="1"), TypeError, "cval"),
        (lambda: ndimage.laplace(IMAGE, axes=(0, -2)), ValueError, "twice"),
        (lambda: ndimage.laplace(IMAGE, output=np.zeros(3)), ValueError, "has shape"),
        (lambda: ndimage.laplace(IMAGE, output=np.broadcast_to(0.0, (6, 7))), ValueError, "read-only"),
        (lambda: ndimage.laplace(np.zeros((2,) * 4), nan="omit"), ValueError, "more than 3 axes"),
        (lambda: ndimage.grey_erosion(IMAGE, structure=np.ones((3, 3)), mode="shrink"), ValueError, "not flat"),
        (lambda: ndimage.grey_erosion(IMAGE, None, np.ones((3, 2)), np.ones((3, 3))), RuntimeError, "has shape"),
        (lambda: ndimage.grey_opening(IMAGE, 3, mode="valid"), ValueError, "refuses mode valid"),
        (lambda: ndimage.uniform_filter(IMAGE, nans="omit"), TypeError, "'nans'"),
        (lambda: ndimage.uniform_filter(IMAGE, nan="skip"), ValueError, "nan 'skip'"),
        (lambda: ndimage.uniform_filter(IMAGE, min_count=-1), ValueError, "min_count is -1"),
        (lambda: ndimage.uniform_filter(IMAGE, nodata="none"), TypeError, "nodata is 'none'"),
        (lambda: ndimage.uniform_filter(IMAGE, mode="reflect", align="trailing"), ValueError, "look ahead"),
        (lambda: ndimage.uniform_filter(IMAGE, device="gpu"), ValueError, "device 'gpu'"),
        (lambda: ndimage.uniform_filter(IMAGE, 10**30), ValueError, "size is 1000"),
        (lambda: ndimage.uniform_filter(IMAGE, axes="x"), TypeError, "axes have none"),
        (lambda: ndimage.gaussian_filter(IMAGE, None), TypeError, "sigma is None"),
        (lambda: ndimage.gaussian_filter(IMAGE, 1e300), ValueError, "the window has size"),
        (lambda: ndimage.gaussian_filter(IMAGE, 1, 2**40), ValueError, "order is"),
        (lambda: ndimage.correlate(IMAGE, [[1, 2], [3]]), ValueError, "rows of weights differ"),
        (lambda: ndimage.var_filter(IMAGE, 3, ddof=0.5), TypeError, "ddof is 0.5"),
        (lambda: ndimage.binary_erosion(IMAGE, iterations=1.5), TypeError, "iterations is 1.5"),
        (lambda: ndimage.binary_dilation(IMAGE, [[1, 1]], origin=(1, 0)), ValueError, "origin 1 lies outside"),
        (lambda: ndimage.binary_erosion(IMAGE, mask=IMAGE[0]), RuntimeError, "the mask has shape"),
        (lambda: ndimage.generic_filter(IMAGE, np.ptp, 3, nan="omit"), TypeError, "NumPy's own reducers"),
        (lambda: rustencil.heat(IMAGE, dt="auto"), TypeError, "dt is 'auto'"),
        (lambda: rustencil.heat(IMAGE, "copper"), TypeError, "diffusivity is 'copper'"),
        (lambda: rustencil.heat(IMAGE, spacing=None), TypeError, "spacing is None"),
        (lambda: rustencil.wave(IMAGE, order=2.5), TypeError, "order is 2.5"),
        (lambda: rustencil.poisson(IMAGE, most_steps=0), ValueError, "most_steps is 0"),
        (lambda: ndimage.median_filter(IMAGE), ValueError, "size or a footprint"),
        (lambda: ndimage.median_filter(IMAGE, -1), ValueError, "at least 1"),
        (lambda: ndimage.label(IMAGE, connectivity=2), TypeError, "label.*'connectivity'"),
        (lambda: ndimage.median_filter(IMAGE, 2.5), TypeError, "integer"),
        (lambda: ndimage.median_filter(IMAGE, footprint=np.zeros((2, 2))), ValueError, "footprint is empty"),
        (lambda: ndimage.rank_filter(IMAGE, 9, 3), ValueError, "9 cells"),
        (lambda: ndimage.uniform_filter(IMAGE, (1, 3), origin=2), ValueError, "origin 2"),
        (lambda: ndimage.uniform_filter(IMAGE, (1, 2, 3)), ValueError, "3 values"),
        (lambda: ndimage.gaussian_filter(IMAGE, -1), ValueError, "sigma"),
        (lambda: ndimage.correlate(IMAGE, [1, 2]), ValueError, "weights has 1 axes"),
    ],
)
def test_what_is_not_supported_raises(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_other_threads_run_meanwhile():
    worker = threading.Thread(target=ndimage.median_filter, args=(np.random.default_rng(3).random((1500, 1500)), 25))
    ticks = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    assert len(ticks) > 10 and np.diff(ticks).max() < (ticks[-1] - ticks[0]) / 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_filter():
    values = np.random.default_rng(4).random((600, 600))
    expected = ndimage.laplace(values)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(ndimage.laplace, [values]).get(timeout=30), expected)


def test_importing_loads_no_gpu_library():
    code = "import rustencil, sys; print({'cupy', 'torch', 'jax'} & set(sys.modules), 'libcuda' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() False\n"


def test_the_command_is_the_program():
    command = [sys.executable, "-m", "rustencil", "mean", "-", "--size"]
    assert subprocess.check_output([*command, "3"], input="x\n3\n6\n", text=True) == "x,x_mean\n3,4.0\n6,5.0\n"
    assert subprocess.run(command, capture_output=True, check=False).returncode == 2
    assert (Path(ndimage.__file__).parent / "py.typed").exists()


def test_a_call_in_place_reads_its_weights_once():
    reads = []

    class Weights:
        def __array__(self, dtype=None, copy=None):
            reads.append(1)
            return np.array([1.0, 0.0])

    values = np.arange(1.0, 4.0)
    assert ndimage.correlate1d(values, Weights(), output=values) is values
    assert (values.tolist(), len(reads)) == ([1, 1, 2], 1)
