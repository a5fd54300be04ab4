"""What differs between arrays of NumPy, CuPy, PyTorch, JAX and Dask. A library is used only once its array is seen."""

import sys
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each is of whichever library the caller uses.
Array = Any
Device = Any
DType = Any
Shape = tuple[int, ...]

# DLPack's number for CUDA's legacy default stream.
LEGACY_STREAM = 1


class Kind:
    """NumPy's arrays, and all that it can make one of."""

    name = "NumPy"
    # Its memory is not freed or read in the order of our stream, so a call waits for its work.
    waits = False
    # Its cells are yet to be computed, so a filter only adds tasks.
    is_lazy = False

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def adopt(self, values: Array) -> Array:
        """An array that can be lent."""
        array = self.to_host(values)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{array.dtype} is not supported; the types are bool, integers, float32 and float64")
        return array if self.can_lend(array) else array.astype(array.dtype.newbyteorder("="), order="C")

    def can_lend(self, array: Array) -> bool:
        return bool(array.dtype.isnative and array.flags.aligned)

    def lend(self, array: Array) -> object:
        return array

    def device(self, array: Array) -> Device:
        return None

    def current(self, device: Device) -> AbstractContextManager[object]:
        """Within it, the library's own copies run on the device."""
        return nullcontext()

    def stream(self, device: Device) -> tuple[int, object]:
        """The caller's current stream, and what keeps it alive."""
        return 0, None

    def empty(self, shape: Shape, dtype: DType, device: Device) -> Array:
        return np.empty(shape, dtype)

    def workspace(self, size: int, device: Device) -> object:
        """Lends new bytes. After the call, the library's own pool takes them back in the order of the stream."""
        return self.lend(self.empty((size,), np.uint8, device))

    def to_host(self, array: Array) -> NDArray[Any]:
        plain = np.asarray(array)
        if plain is not array and np.ma.is_masked(array):
            raise TypeError("the array's mask would be ignored; fill its masked cells first")
        return plain

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        return array


class CuPy(Kind):
    name = "CuPy"

    def adopt(self, values: Array) -> Array:
        return values

    def can_lend(self, array: Array) -> bool:
        return True

    def lend(self, array: Array) -> object:
        # We work on the producer's own stream, so it need not order another.
        return array.__dlpack__(stream=-1)

    def device(self, array: Array) -> Device:
        return array.device.id

    def current(self, device: Device) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = self.module.cuda.Device(device)
        return context

    def stream(self, device: Device) -> tuple[int, object]:
        stream = self.module.cuda.get_current_stream(device)
        return stream.ptr, stream

    def empty(self, shape: Shape, dtype: DType, device: Device) -> Array:
        if device == self.module.cuda.runtime.getDevice():
            return self.module.ndarray(shape, dtype)
        with self.module.cuda.Device(device):
            return self.module.ndarray(shape, dtype)

    def workspace(self, size: int, device: Device) -> object:
        if device != self.module.cuda.runtime.getDevice():
            return super().workspace(size, device)
        # Bare memory takes a third of the time of an array.
        memory = self.module.cuda.alloc(size)
        return device, memory.ptr, size, memory

    def to_host(self, array: Array) -> NDArray[Any]:
        """Through pinned memory where that is simple, which for a few cells is some microseconds sooner than `get`."""
        cuda, size = self.module.cuda, array.nbytes
        stream = cuda.get_current_stream()
        is_plain = size and array.flags.c_contiguous and array.data.device_id == cuda.runtime.getDevice()
        if not is_plain or stream.is_capturing():
            return np.asarray(array.get())
        pinned = cuda.alloc_pinned_memory(size)
        array.data.copy_to_host_async(pinned.ptr, size, stream)
        copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, pinned)
        stream.synchronize()
        return copy

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        with self.module.cuda.Device(device):
            return self.module.asarray(array)


class PyTorch(Kind):
    name = "PyTorch"

    def adopt(self, values: Array) -> Array:
        return values.resolve_neg()

    def can_lend(self, array: Array) -> bool:
        return not array.is_neg()

    def lend(self, array: Array) -> object:
        if array.requires_grad and self.module.is_grad_enabled():
            raise TypeError("rustencil has no gradients, and this tensor requires them; pass tensor.detach()")
        return self.module.utils.dlpack.to_dlpack(array)

    def device(self, array: Array) -> Device:
        return array.device

    def stream(self, device: Device) -> tuple[int, object]:
        return self.module.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0, None

    def empty(self, shape: Shape, dtype: DType, device: Device) -> Array:
        own = dtype if isinstance(dtype, self.module.dtype) else getattr(self.module, np.dtype(dtype).name)
        return self.module.empty(shape, dtype=own, device=device)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.detach().cpu().numpy())

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        return self.module.from_numpy(array.copy()).to(device)


class Jax(Kind):
    name = "JAX"
    waits = True

    def adopt(self, values: Array) -> Array:
        if isinstance(values, self.module.core.Tracer):
            raise TypeError("rustencil cannot be traced by jax.jit, jax.grad or jax.vmap; call it on whole arrays")
        return values

    def can_lend(self, array: Array) -> bool:
        raise TypeError("JAX's arrays cannot be changed, so output must be a type or None")

    def lend(self, array: Array) -> object:
        return array.__dlpack__(stream=self.stream(self.device(array))[0] or None)

    def device(self, array: Array) -> Device:
        if len(array.devices()) > 1:
            raise TypeError("this JAX array is spread over several devices; filter each shard, or gather it")
        return next(iter(array.devices()))

    def stream(self, device: Device) -> tuple[int, object]:
        return 0 if device.platform == "cpu" else LEGACY_STREAM, None

    def empty(self, shape: Shape, dtype: DType, device: Device) -> Array:
        if self.module.dtypes.canonicalize_dtype(dtype) != np.dtype(dtype):
            raise TypeError(f"JAX has no {np.dtype(dtype)} unless jax_enable_x64 is set")
        # Nothing else knows of this array until it has been written.
        with self.module.default_device(device):
            return self.module.device_put(self.adopt(self.module.numpy.zeros(shape, dtype)), device)

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        return self.module.device_put(array, device)


class Dask(Kind):
    name = "Dask"
    is_lazy = True

    def adopt(self, values: Array) -> Array:
        raise TypeError(
            "only filters take a Dask array; a simulation needs its field in memory, so call compute() first"
        )

    def to_host(self, array: Array) -> NDArray[Any]:
        values = array.compute()
        return kind_of(values).to_host(values)


NUMPY = Kind(np)
LIBRARIES = [
    ("cupy", "ndarray", CuPy),
    ("torch", "Tensor", PyTorch),
    ("jax", "Array", Jax),
    ("dask.array", "Array", Dask),
]
KINDS: dict[type, Kind] = {np.ndarray: NUMPY}


def kind_of(values: object) -> Kind:
    if known := KINDS.get(type(values)):
        return known
    for library, name, kind in LIBRARIES:
        if isinstance(values, getattr(sys.modules.get(library), name, ())):
            return KINDS.setdefault(type(values), kind(sys.modules[library]))
    return NUMPY


def is_type(output: object) -> bool:
    """NumPy would take any array with a dtype, such as Zarr's or xarray's, for that type, and leave it unwritten."""
    return isinstance(output, type | np.dtype) or not hasattr(output, "shape")


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or kind_of(value) is not NUMPY
