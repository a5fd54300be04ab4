"""CuPy's, PyTorch's and JAX's arrays and streams. Each test is skipped where its library or its GPU is missing."""

import os

import numpy as np
import pytest

import rustencil
from rustencil import Chain, _jobs, ndimage

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

IMAGE = np.random.default_rng(1).random((3, 200, 300), "f4")
# About 50 ms, so that work which does not follow it on the stream reads the old cells.
WAIT_CYCLES = 100_000_000


def job(values):
    """It needs a workspace, and has weights."""
    return ndimage.white_tophat(ndimage.gaussian_filter(values, 1.5), 5)


EXPECTED = job(IMAGE)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch, request.param


def stall(cupy):
    wait = cupy.RawKernel(
        'extern "C" __global__ void wait(long long n) { for (long long t = clock64(); clock64() - t < n;); }', "wait"
    )
    wait((1,), (1,), (np.int64(WAIT_CYCLES * 10),))


def test_cupy_on_side_streams(cupy):
    source, streams, results = cupy.asarray(IMAGE), [cupy.cuda.Stream(non_blocking=True) for _ in range(2)], []
    job(source).get()
    for factor, stream in zip((2, 4), streams, strict=True):
        with stream:
            values = cupy.zeros_like(source)
            stall(cupy)
            cupy.multiply(source, factor, out=values)
            results.append(job(values) / factor)
    for result, stream in zip(results, streams, strict=True):
        assert isinstance(result, cupy.ndarray) and np.array_equal(result.get(stream), EXPECTED)


@pytest.mark.parametrize("by", ["other shapes", "other filters"])
def test_cupy_plans_are_evicted_only_after_their_queued_runs(cupy, by):
    """An integer result gives the plan memory of its own. The callback needs the interpreter while the eviction waits."""
    cells, called = (IMAGE[0] * 255).astype("u1"), []
    source, stream = cupy.asarray(cells), cupy.cuda.Stream(non_blocking=True)
    _jobs.cached.cache_clear()
    ndimage.gaussian_filter(source, 3).get()
    with stream:
        stall(cupy)
        stream.launch_host_func(called.append, True)
        result = ndimage.gaussian_filter(source, 3)
    # Plans for the CPU take the same places, and making them waits for nothing.
    if by == "other shapes":
        for rows in range(1, 40):
            ndimage.gaussian_filter(cells[:rows], 3)
    else:
        for cval in range(_jobs.MOST_FILTERS):
            ndimage.maximum_filter(cells[:2, :2], 2, mode="constant", cval=cval)
    assert called and stream.done
    assert np.array_equal(result.get(), ndimage.gaussian_filter(cells, 3))


def test_cupy_options_outputs_and_steps(cupy):
    source = cupy.asarray(IMAGE)
    assert ndimage.correlate1d(source, cupy.asarray([0.0, 2.0]), output=source) is source
    assert np.array_equal(source.get(), 2 * IMAGE)
    assert ndimage.maximum_filter(source > 1, 3).dtype == bool
    with pytest.raises(TypeError, match="output of NumPy"):
        ndimage.laplace(source, output=IMAGE.copy())
    with cupy.cuda.Stream(non_blocking=True):
        on_gpu = rustencil.heat(cupy.asarray(IMAGE), IMAGE)
    on_cpu = rustencil.heat(IMAGE, IMAGE)
    on_gpu.advance(9), on_cpu.advance(9)
    assert np.array_equal(on_gpu.field().get(), on_cpu.field())


def test_cupy_weights_are_read_in_stream_order_and_in_any_layout(cupy):
    source, weights = cupy.asarray(IMAGE[0]), np.arange(12.0).reshape(3, 4)
    for view in (lambda a: a), (lambda a: a.T), (lambda a: a[::-1, 1::2]), (lambda a: a[1:]), (lambda a: a > 4):
        result = ndimage.correlate(source, view(cupy.asarray(weights)))
        assert np.array_equal(result.get(), ndimage.correlate(IMAGE[0], view(weights)))
    with pytest.raises(ValueError, match="size"):
        ndimage.correlate1d(source, cupy.zeros(0))

    given, late = cupy.asarray(weights), cupy.zeros((3, 4))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stall(cupy)
        cupy.copyto(late, given)
        assert np.array_equal(ndimage.correlate(source, late).get(), ndimage.correlate(IMAGE[0], weights))
        stream.begin_capture()
        with pytest.raises(RuntimeError, match="capturing"):
            ndimage.correlate(source, late)
        stream.end_capture()


def test_torch_tensors(torch_device):
    torch, device = torch_device
    source = torch.from_numpy(IMAGE).to(device)
    result = job(source)
    assert result.device == source.device and np.array_equal(result.cpu().numpy(), EXPECTED)
    turned = ndimage.convolve(source.permute(2, 0, 1), torch.ones(2, 1, 3), output=torch.float64)
    assert np.array_equal(turned.cpu().numpy(), ndimage.convolve(IMAGE.transpose(2, 0, 1), np.ones((2, 1, 3)), float))
    assert ndimage.maximum_filter(source > 0.5, 3).dtype == torch.bool
    assert isinstance(rustencil.wave(source, ricker=0.1).field(), torch.Tensor)
    with pytest.raises(TypeError, match="detach"):
        job(source.clone().requires_grad_())


def test_torch_on_a_side_stream_and_in_a_graph(torch_device):
    torch, device = torch_device
    if device == "cpu":
        pytest.skip("the CPU has no streams")
    source = torch.from_numpy(IMAGE).cuda()
    values, stream = torch.zeros_like(source), torch.cuda.Stream()
    job(source).cpu()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(WAIT_CYCLES * 10)
        values.copy_(source)
        result = job(values)
        assert not stream.query(), "the call waited"
        assert np.array_equal(result.cpu().numpy(), EXPECTED)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        # The last filter is first seen here.
        result = ndimage.maximum_filter(job(values), (1, 2, 6))
    for factor in 2, 4:
        values.copy_(source * factor)
        graph.replay()
        assert np.array_equal(result.cpu().numpy(), factor * ndimage.maximum_filter(EXPECTED, (1, 2, 6)))


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_jax_arrays(platform):
    jax = pytest.importorskip("jax")
    if platform == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("no GPU")
    device = jax.devices(platform)[0]
    source = jax.device_put(IMAGE, device)
    slow = jax.jit(lambda a: jax.lax.fori_loop(0, 2001, lambda _, b: -b[::-1], a))
    first, second = job(-slow(source)[::-1]), job(2 * source)
    assert isinstance(first, jax.Array) and first.devices() == {device}
    assert np.array_equal(first + 0, EXPECTED) and np.array_equal(second, 2 * EXPECTED)
    assert not jax.numpy.zeros_like(source).any()
    assert np.array_equal(rustencil.heat(source).field(), IMAGE)
    with pytest.raises(TypeError, match="traced"):
        jax.jit(job)(source)
    for call in (lambda: ndimage.laplace(source, output=source)), (lambda: ndimage.shift(source, 1, source)):
        with pytest.raises(TypeError, match="cannot be changed"):
            call()


def other_kinds_of_work(cells):
    """It takes any library's array."""
    mask = ndimage.binary_opening(cells > 0.2, iterations=0, mask=cells > 0.5)
    labels, _ = ndimage.label(mask)
    return (
        mask,
        labels,
        ndimage.binary_dilation(cells, mask=np.eye(*cells.shape)),
        ndimage.convolve(cells * (1 + 2j), [[1j, 2, 3]]),
        ndimage.std_filter(cells, 3, mode="valid"),
        ndimage.grey_closing(cells, structure=np.eye(3)),
        ndimage.generic_laplace(cells, ndimage.sobel),
        ndimage.maximum(cells, labels, labels[:1, 0] + 1),
        rustencil.peaks(cells).values,
        rustencil.poisson(cells).field,
    )


def assert_other_kinds_of_work(cells, to_host):
    for result, expected in zip(other_kinds_of_work(cells), other_kinds_of_work(IMAGE[0, :20, :30]), strict=True):
        assert type(result) is type(cells) and result.device == cells.device
        np.testing.assert_allclose(to_host(result), expected, atol=1e-5, strict=True)


def test_cupy_in_other_kinds_of_work(cupy):
    assert_other_kinds_of_work(cupy.asarray(IMAGE[0, :20, :30]), cupy.asnumpy)


def test_torch_in_other_kinds_of_work(torch_device):
    torch, device = torch_device
    assert_other_kinds_of_work(torch.from_numpy(IMAGE[0, :20, :30]).to(device), lambda result: result.cpu().numpy())
    for dtype in torch.float16, torch.bfloat16:
        cells = torch.from_numpy(IMAGE[0]).to(device, dtype)
        result = ndimage.gaussian_filter(cells, 1)
        assert result.dtype == dtype and torch.equal(result, ndimage.gaussian_filter(cells.float(), 1).to(dtype))
        marked = torch.tensor([1, -9999, 3], dtype=dtype, device=device)
        assert ndimage.minimum_filter(marked, 3, nan="omit", nodata=-9999).tolist() == [1, 1, 3]
    waves = torch.tensor([1 + 1j, np.nan, 3 + 3j], device=device)
    assert ndimage.uniform_filter(waves, 3, nan="omit").tolist() == [1 + 1j, 2 + 2j, 3 + 3j]
    labels = torch.tensor([1, 1, 2], device=device)
    assert ndimage.sum_labels(labels, labels, torch.tensor([1, 2])).tolist() == [2, 2]


def test_jax_with_weights_of_bfloat16_and_missing_complex_cells():
    numpy = pytest.importorskip("jax.numpy")
    assert ndimage.correlate1d(numpy.array([1.0, 2.0]), numpy.array([1, 2], "bfloat16")).tolist() == [3, 5]
    waves = numpy.array([1 + 1j, np.nan, 3 + 3j])
    assert ndimage.uniform_filter(waves, 3, nan="omit").tolist() == [1 + 1j, 2 + 2j, 3 + 3j]


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_jax_in_other_kinds_of_work(platform):
    jax = pytest.importorskip("jax")
    if platform == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("no GPU")
    cells = jax.device_put(IMAGE[0, :20, :30], jax.devices(platform)[0])
    assert_other_kinds_of_work(cells, np.asarray)
    assert ndimage.laplace(cells.astype("bfloat16")).dtype == "bfloat16"


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda cells, saved: ndimage.laplace(cells, saved),
        lambda cells, saved: ndimage.laplace(cells, saved, nan="propagate"),
        lambda cells, saved: Chain.input().sqrt()(cells, output=saved),
        lambda cells, saved: ndimage.shift(cells, 1, saved),
    ],
)
def test_autograd_knows_that_an_output_was_overwritten(torch_device, overwrite):
    torch, device = torch_device
    weights, saved = torch.ones(5, device=device, requires_grad=True), torch.ones(5, device=device)
    loss = (weights * saved).sum()
    assert overwrite(torch.rand(5, device=device), saved) is saved
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        overwrite(torch.rand(5, device=device), torch.ones(5, device=device))


def test_delegated_functions_fill_tensors_and_take_their_types(torch_device):
    torch, device = torch_device
    cells = torch.arange(4.0, device=device)
    output, distances = torch.zeros_like(cells).half(), torch.zeros((2, 4), dtype=torch.float64, device=device)
    assert ndimage.shift(cells, 1, output, order=0) is output and output.tolist() == [0, 0, 1, 2]
    assert ndimage.shift(cells, 1, torch.float64).dtype == torch.float64
    # CuPy has it only for images and volumes.
    ndimage.distance_transform_edt(cells.repeat(2, 1), distances=distances)
    assert distances.tolist() == [[0, 1, 2, 3]] * 2 and distances._version > 0


@pytest.mark.filterwarnings("ignore")
def test_torch_tracing_is_refused_and_compiling_is_right(torch_device):
    torch, device = torch_device
    from torch.fx.experimental.proxy_tensor import make_fx

    def model(cells):
        return ndimage.maximum_filter(cells * 2, 3) + 1

    cells = torch.from_numpy(IMAGE[0]).to(device)
    for trace in (lambda: torch.jit.trace(model, cells)), (lambda: make_fx(model)(cells)):
        with pytest.raises(TypeError, match="cannot be traced"):
            trace()

    def segmentation(cells):
        return ndimage.label(ndimage.binary_opening(abs(Chain.input())(cells) > 0.3))[0] + 1

    for function in model, segmentation:
        compiled = torch.compile(function, backend="eager")
        for values in cells, -cells / 2:
            assert torch.equal(compiled(values), function(values))
