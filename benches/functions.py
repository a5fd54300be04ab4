"""Times morphology, derivatives and reducers beside CuPy's, and a NumPy array that is streamed through the GPU.

Each result is checked against CuPy's. The exit code is 1 if a target is missed.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as theirs
from dtypes import milliseconds

from rustencil import ndimage as ours

SHAPE = (7001, 9001)
LEAST_LEAD = 3
MOST_STREAMED_MS = 45

# It takes either library's module, and the module of the arrays in which that library wants its weights.
Job = Callable[[ModuleType, ModuleType], Any]


def jobs(image: Any) -> dict[str, Job]:  # noqa: ANN401
    objects, allowed, half = image > 0.2, image < 0.9, image.astype("float16")
    waves, distances = image + 1j * image[::-1], np.hypot(*(np.indices((7, 7)) - 3))
    disk, dome, weights = distances <= 3, -(distances[2:5, 2:5] ** 2), np.random.default_rng(2).random((5, 5))
    return {
        "binary_erosion": lambda module, _: module.binary_erosion(objects),
        "binary_erosion, 5 times": lambda module, _: module.binary_erosion(objects, iterations=5, brute_force=True),
        "binary_dilation, mask": lambda module, _: module.binary_dilation(objects, mask=allowed),
        "binary_opening, disk": lambda module, own: module.binary_opening(objects, own.asarray(disk)),
        "binary_closing": lambda module, _: module.binary_closing(objects),
        "binary_hit_or_miss": lambda module, _: module.binary_hit_or_miss(objects),
        "black_tophat": lambda module, _: module.black_tophat(image, 9),
        "morphological_gradient": lambda module, _: module.morphological_gradient(image, 5),
        "morphological_laplace": lambda module, _: module.morphological_laplace(image, 5),
        "grey_erosion, not flat": lambda module, own: module.grey_erosion(
            image, footprint=own.ones(dome.shape, bool), structure=own.asarray(dome)
        ),
        "prewitt": lambda module, _: module.prewitt(image),
        "gaussian_laplace": lambda module, _: module.gaussian_laplace(image, 2),
        "gaussian_gradient_magnitude": lambda module, _: module.gaussian_gradient_magnitude(image, 2),
        "generic_laplace": lambda module, _: module.generic_laplace(image, module.sobel),
        "generic_gradient_magnitude": lambda module, _: module.generic_gradient_magnitude(image, module.sobel),
        "correlate, complex": lambda module, own: module.correlate(waves, own.asarray(weights)),
        # CuPy takes the shortest way that it has to the same result.
        "gaussian_filter, float16": lambda module, _: (
            ours.gaussian_filter(half, 2)
            if module is ours
            else theirs.gaussian_filter(half.astype("f4"), 2).astype("f2")
        ),
        "sum_filter": lambda module, _: (
            ours.sum_filter(image, 9) if module is ours else theirs.uniform_filter(image, 9) * 81
        ),
        "var_filter": lambda module, _: (
            ours.var_filter(image, 9)
            if module is ours
            else theirs.uniform_filter(image * image, 9) - theirs.uniform_filter(image, 9) ** 2
        ),
    }


def main() -> int:
    on_host, misses = np.random.default_rng(1).random(SHAPE, np.float32), 0
    print(f"{'ms':28} {'rustencil':>9} {'CuPy':>9} {'lead':>6}")
    for name, job in jobs(cupy.asarray(on_host)).items():
        own, other = partial(job, ours, np), partial(job, theirs, cupy)
        # The relative bound is one unit in the last place of float16.
        assert cupy.allclose(own(), other(), rtol=2**-10, atol=1e-5), f"{name} differs from CuPy's"
        own_ms, other_ms = milliseconds(own), milliseconds(other)
        misses += (is_missed := other_ms < LEAST_LEAD * own_ms)
        print(f"{name:28} {own_ms:9.2f} {other_ms:9.2f} {other_ms / own_ms:6.1f}", "missed" * is_missed, flush=True)

    def by_hand() -> Any:  # noqa: ANN401
        return cupy.asnumpy(theirs.gaussian_filter(cupy.asarray(on_host), 3))

    streamed = partial(ours.gaussian_filter, on_host, 3, device="cuda")
    assert np.allclose(streamed(), by_hand(), rtol=1e-5), "the streamed Gaussian differs from CuPy's"
    own_ms, other_ms = milliseconds(streamed), milliseconds(by_hand)
    misses += (is_missed := own_ms > MOST_STREAMED_MS)
    print(
        f"{'gaussian_filter, from NumPy':28} {own_ms:9.2f} {other_ms:9.2f} {other_ms / own_ms:6.1f}",
        "missed" * is_missed,
    )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
