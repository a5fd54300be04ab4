"""Stencil filters and simulations for NVIDIA GPUs and CPUs.

`rustencil.ndimage` stands in for `scipy.ndimage`, and a `Chain` runs several steps as one job. `peaks` finds local
maxima. `heat`, `wave` and `iterate` start simulations, and `poisson` solves for a steady state.

Work is done where its array is: NumPy's on the CPU, and CuPy's, PyTorch's or JAX's on their device. Filters and chains
also take the arrays of xarray, pandas and Dask, and give results of the same kind.
"""

from . import ndimage
from ._chain import Chain
from ._native import VERSION as __version__
from ._peaks import Peaks, peaks
from ._stepper import Probes, Solution, Stepper, heat, iterate, poisson, wave

__all__ = [
    "Chain",
    "Peaks",
    "Probes",
    "Solution",
    "Stepper",
    "__version__",
    "heat",
    "iterate",
    "ndimage",
    "peaks",
    "poisson",
    "wave",
]
