"""Stencil filters and simulations for NVIDIA GPUs and CPUs.

`rustencil.ndimage` has SciPy's filters. `heat`, `wave` and `iterate` start simulations. Work is done where its array is:
NumPy's on the CPU, and CuPy's, PyTorch's or JAX's on their device. Filters also take Dask's, and stay lazy.
"""

from . import ndimage
from ._native import VERSION as __version__
from ._stepper import Stepper, heat, iterate, wave

__all__ = ["Stepper", "__version__", "heat", "iterate", "ndimage", "wave"]
