"""Times `rustencil.ndimage` beside CuPy's filters on arrays of each type, with results of the same type."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import cupy
import numpy as np
from cupyx.scipy import ndimage as theirs

from rustencil import ndimage as ours

DTYPES = ["uint8", "uint16", "int16", "int32", "int64", "float32", "float64"]
LINE, IMAGE, VOLUME = (1 << 26,), (8192,) * 2, (400,) * 3
RANDOM = np.random.default_rng(1)
JOBS: list[tuple[tuple[int, ...], str, object]] = [
    (LINE, "correlate1d", RANDOM.random(7) / 7),
    (IMAGE, "correlate", RANDOM.random((5, 5)) / 25),
    (IMAGE, "gaussian_filter", 2),
    (IMAGE, "uniform_filter", 5),
    (IMAGE, "maximum_filter", 5),
    (IMAGE, "median_filter", 3),
    (VOLUME, "gaussian_filter", 2),
    (VOLUME, "sobel", 0),
    (VOLUME, "median_filter", 3),
]


def milliseconds(call: Callable[[], object]) -> float:
    """The median of 5 samples of 4 calls."""

    def sample() -> float:
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        for _ in range(4):
            call()
        cupy.cuda.runtime.deviceSynchronize()
        return (time.perf_counter() - start) * 1e3 / 4

    call()
    return statistics.median(sample() for _ in range(5))


def main() -> None:
    print(f"{'ms, ours/CuPy':18}", *(f"{dtype:>11}" for dtype in DTYPES))
    for shape, name, option in JOBS:
        cells, row = cupy.asarray(RANDOM.random(shape, np.float32) * 200), []
        on_device = cupy.asarray(option) if isinstance(option, np.ndarray) else option
        for dtype in DTYPES:
            source, target = cells.astype(dtype), cupy.empty(shape, dtype)
            own = milliseconds(partial(getattr(ours, name), source, option, output=target))
            other = milliseconds(partial(getattr(theirs, name), source, on_device, output=target))
            row.append(f"{own:5.2f}/{other:5.2f}")
        print(f"{len(shape)}D {name:15}", *row, flush=True)


if __name__ == "__main__":
    main()
