"""Times the CPU engine and scipy.ndimage on a 4096 x 4096 f32 image, in one run.

    python3 benches/cpu.py target/release/stencil

Both sides write into an output that exists already. SciPy uses one core, and the engine all of them.
"""

import json
import statistics
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
import scipy
from scipy import ndimage

ROWS = {
    "gaussian-s2": partial(ndimage.gaussian_filter, sigma=2),
    "dense-5x5": partial(ndimage.correlate, weights=np.random.default_rng(7).uniform(0.1, 1, (5, 5))),
    "median-3x3": partial(ndimage.median_filter, size=3),
}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    command = [sys.argv[1], "bench", ",".join(ROWS), "--json", "--device", "cpu", "--shrink", "4"]
    print(f"SciPy {scipy.__version__}")
    for row in json.loads(subprocess.check_output(command)):
        if row["name"] in ROWS:
            image = 100 * np.random.default_rng(0).random(row["shape"], dtype=np.float32)
            run = partial(ROWS[row["name"]], image, output=np.zeros_like(image))
            ms = 1e3 * statistics.median(timeit.repeat(run, number=1, repeat=5))
            print(f"{row['name']:12} rustencil {row['ms']:7.1f} ms | SciPy {ms:7.1f} ms | {ms / row['ms']:.1f} times")


if __name__ == "__main__":
    main()
