"""Times `stencil bench` and what a user would pick instead, on one GPU, in one run.

    python3 benches/peers.py target/release/stencil [--json FILE] [NAME ...]

Rows that `rustencil.ndimage` has are also timed through Python, in this process, on the arrays that CuPy gets.

It needs our wheel, CuPy, PyTorch, JAX and a CUDA toolkit for NPP. Each peer gets the type and shape that `stencil bench` reports for the row, with random
data already on the device. The tracing compilers and cuDNN get zero edges and NPP replicated ones, which
are their fastest cases.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import npp
import numpy as np
import torch
from cupyx.scipy import ndimage

import rustencil

Tensor = Any
Array = Any
Run = Callable[[], object]
# Given the input and the output, yields each peer's name and a function that does the job once.
Peers = Callable[[Tensor, Tensor], Iterator[tuple[str, Run]]]

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "u32": torch.uint32,
    "u16": torch.uint16,
    "u8": torch.uint8,
}
# Above this many taps, tracing a sum of shifted slices takes minutes.
MOST_TRACED_TAPS = 27
THROUGH_PYTHON = "rustencil.ndimage"


def milliseconds(run: Run) -> float:
    """The median of 5 samples, each of enough runs back to back to last 5 ms."""

    def sample(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            result = run()
        if isinstance(result, jax.Array):
            result.block_until_ready()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / runs

    sample(2)
    runs = max(1, round(5 / sample(1)))
    return statistics.median(sample(runs) for _ in range(5))


def in_cupy(function: Callable[..., object], *arguments: object) -> Peers:
    def peers(x: Tensor, y: Tensor) -> Iterator[tuple[str, Run]]:
        source, target = cupy.from_dlpack(x), cupy.from_dlpack(y)
        yield "CuPy", partial(function, source, *arguments, output=target)
        # Each gets its weights where it wants them.
        on_host = [value.get() if isinstance(value, cupy.ndarray) else value for value in arguments]
        yield THROUGH_PYTHON, partial(getattr(rustencil.ndimage, function.__name__), source, *on_host, output=target)

    return peers


def weighted(weights: Array) -> Peers:
    radius, axes = weights.shape[0] // 2, weights.ndim

    def peers(x: Tensor, y: Tensor) -> Iterator[tuple[str, Run]]:
        on_device = torch.tensor(weights, dtype=x.dtype, device="cuda")
        yield from in_cupy(ndimage.correlate, cupy.from_dlpack(on_device))(x, y)
        convolve = getattr(torch.nn.functional, f"conv{axes}d")
        yield "cuDNN", partial(convolve, x[None, None], on_device[None, None], padding=radius)
        taps = [
            (float(weight), tuple(slice(i, i + n) for i, n in zip(index, x.shape, strict=True)))
            for index, weight in np.ndenumerate(weights)
            if weight
        ]

        def shifted(padded: Tensor) -> Tensor:
            return sum(weight * padded[window] for weight, window in taps)

        if len(taps) <= MOST_TRACED_TAPS:
            torch.compiler.reset()
            compiled = torch.compile(lambda a: shifted(torch.nn.functional.pad(a, [radius] * 2 * axes)), dynamic=False)
            yield "torch.compile", partial(compiled, x)
            yield "JAX", partial(jax.jit(lambda a: shifted(jax.numpy.pad(a, radius))), jax.numpy.from_dlpack(x))

    return peers


def with_npp(others: Peers, prepare: Callable[..., Run], *arguments: object) -> Peers:
    def peers(x: Tensor, y: Tensor) -> Iterator[tuple[str, Run]]:
        yield from others(x, y)
        yield "NPP", prepare(x, y, *arguments)

    return peers


def star(axes: int) -> Array:
    return dense(*[3] * axes) * (np.abs(np.indices([3] * axes) - 1).sum(axis=0) < 2)


def add(scalar: int | None, gap: int = 0) -> Peers:
    def peers(x: Tensor, y: Tensor) -> Iterator[tuple[str, Run]]:
        if gap:
            x, y = (torch.nn.functional.pad(array, (0, gap))[:, :-gap] for array in (x, y))
        other = x.clone() if scalar is None else scalar
        yield "PyTorch", partial(torch.add, x, other, out=y)
        operand = cupy.from_dlpack(other) if scalar is None else scalar
        yield "CuPy", partial(cupy.add, cupy.from_dlpack(x), operand, out=cupy.from_dlpack(y))

    return peers


def dense(*shape: int) -> Array:
    return np.random.default_rng(7).uniform(0.1, 1, shape)


ROWS: dict[str, Peers] = {
    "add-f32": add(None),
    "add-f64": add(None),
    "add-i32": add(None),
    "add2d-flat": add(2),
    "add2d-pitched": add(2, gap=128),
    "sum-r3-u32": in_cupy(ndimage.correlate1d, cupy.ones(7)),
    "mean-r3": in_cupy(ndimage.uniform_filter1d, 7),
    "weights-r3": weighted(dense(7)),
    "mean-r64": in_cupy(ndimage.uniform_filter1d, 129),
    "mean-r1024": in_cupy(ndimage.uniform_filter1d, 2049),
    **{f"dense-{k}x{k}": with_npp(weighted(dense(k, k)), npp.dense, k) for k in (3, 5, 7, 15)},
    "star-2d-f64": weighted(star(2)),
    "star-3d": weighted(star(3)),
    "star-3d-f64": weighted(star(3)),
    "dense-3x3x3": weighted(dense(3, 3, 3)),
    **{f"gaussian-s{s}": with_npp(in_cupy(ndimage.gaussian_filter, s), npp.separable, 8 * s + 1) for s in (2, 8)},
    **{f"gaussian-{name}": in_cupy(ndimage.gaussian_filter, 2) for name in ("s2-u8", "s2-u16", "3d-s2")},
    "mean-31x31": with_npp(in_cupy(ndimage.uniform_filter, 31), npp.box, "Box", 31),
    "max-15x15": with_npp(in_cupy(ndimage.maximum_filter, 15), npp.box, "Max", 15),
    **{f"median-{k}x{k}": with_npp(in_cupy(ndimage.median_filter, k), npp.median, k) for k in (3, 5)},
}


def compare(row: dict[str, Any]) -> dict[str, float]:
    """Each peer's time for one row of `stencil bench`."""
    x = (torch.rand(row["shape"], device="cuda") * 100).to(DTYPES[row["dtype"]])
    times = {}
    for name, run in ROWS[row["name"]](x, torch.empty_like(x)):
        try:
            times[name] = milliseconds(run)
        except RuntimeError as error:
            print(f"{row['name']}: {name} failed: {error}", flush=True)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stencil", help="the stencil program")
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows to run (default: all that have peers)")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    given = parser.parse_args()
    if unknown := set(given.names) - set(ROWS):
        parser.error(f"no peers for {sorted(unknown)}; the rows are {list(ROWS)}")
    names = given.names or list(ROWS)
    jax.config.update("jax_enable_x64", True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    command = [given.stencil, "bench", ",".join(names), "--json", "--device", "cuda"]
    rows = [row for row in json.loads(subprocess.check_output(command)) if row["name"] in names]
    print(f"{rows[0]['device']}, CuPy {cupy.__version__}, PyTorch {torch.__version__}, JAX {jax.__version__}")
    for row in rows:
        row["peers"] = compare(row)
        row["python_ms"] = row["peers"].pop(THROUGH_PYTHON, None)
        torch.cuda.empty_cache()
        cupy.get_default_memory_pool().free_all_blocks()
        times = {"rustencil": row["ms"], THROUGH_PYTHON: row["python_ms"]} | row["peers"]
        times = {name: ms for name, ms in times.items() if ms}
        cells = (f"{name} {ms:.3f} ms ({row['share_of_copy'] * row['ms'] / ms:.3f})" for name, ms in times.items())
        print(f"{row['name']:16}", " | ".join(cells), flush=True)
        if given.json:
            given.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
