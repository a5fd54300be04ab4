"""What differs between arrays of NumPy, CuPy, PyTorch, JAX and Dask. A library is used only once its array is seen."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import HALVES, DType, type_name

# Each is of whichever library the caller uses.
Array = Any
Device = Any
Shape = tuple[int, ...]
Number = complex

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
            type_name(array.dtype)
        return array if self.can_lend(array) else array.astype(array.dtype.newbyteorder("="), order="C")

    def can_lend(self, array: Array) -> bool:
        return bool(array.dtype.isnative and array.flags.aligned)

    def check_writable(self, output: Array) -> None:
        """Raises if the library does not let the array be filled."""

    def lend(self, array: Array) -> object:
        return array

    def fill(self, output: Array, result: Array) -> Array:
        """The result may be the output itself, which has been written already."""
        if result is not output:
            with self.current(self.device(output)):
                output[...] = result
        return output

    def device(self, array: Array) -> Device:
        return None

    def gpu(self, array: Array) -> int | None:
        """CUDA's number for the array's device. It is None on the host."""
        return None

    def astype(self, array: Array, name: str) -> Array:
        with self.current(self.device(array)):
            return array.astype(name, copy=False)

    def replaced(self, array: Array, is_chosen: Array, value: Number) -> Array:
        """A copy, with another value in some cells."""
        return self.module.where(is_chosen, value, array)

    def complex(self, real: Array, imaginary: Array) -> Array:
        """Arithmetic would spread NaN and infinity from one part to the other."""
        result = real.astype(np.promote_types(real.dtype, np.complex64))
        result.imag = imaginary
        return result

    def as_pairs(self, array: Array) -> Array | None:
        """A view of complex cells, with a last axis for their two parts, if the library can make one."""
        return array[..., None].view(array.real.dtype) if array.flags.c_contiguous and array.size else None

    def from_pairs(self, pairs: Array) -> Array:
        return pairs.view(np.promote_types(pairs.dtype, np.complex64))[..., 0]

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

    def exportable(self, array: Array) -> Array:
        """The same cells, in an array that agrees to `__dlpack__`."""
        return array

    def imported(self, array: Array) -> Array:
        """Another library's array as one of this library, with the same memory."""
        return self.module.from_dlpack(array)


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

    def gpu(self, array: Array) -> int | None:
        return int(array.device.id)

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

    def __init__(self, module: ModuleType) -> None:
        super().__init__(module)
        self._is_tracing, native = module.jit.is_tracing, module._C
        # Only its private interface tells of `make_fx` without importing that.
        has_modes = hasattr(native, "_get_dispatch_mode") and hasattr(native, "_TorchDispatchModeKey")
        self._proxy_mode: Callable[[], object] = (
            partial(native._get_dispatch_mode, native._TorchDispatchModeKey.PROXY) if has_modes else lambda: None
        )

    def adopt(self, values: Array) -> Array:
        # A trace would hold the allocation of the result, and not our kernels.
        if self._is_tracing() or self._proxy_mode() is not None:
            raise TypeError("rustencil cannot be traced by torch.jit.trace or make_fx; call it outside the trace")
        return values.resolve_conj().resolve_neg()

    def can_lend(self, array: Array) -> bool:
        return not (array.is_neg() or array.is_conj())

    def check_writable(self, output: Array) -> None:
        self.lend(output.resolve_conj())

    def lend(self, array: Array) -> object:
        if array.requires_grad and self.module.is_grad_enabled():
            raise TypeError("rustencil has no gradients, and this tensor requires them; pass tensor.detach()")
        return self.module.utils.dlpack.to_dlpack(array)

    def fill(self, output: Array, result: Array) -> Array:
        # By its version, autograd knows that a tensor which it saved has been overwritten.
        if result is output and not output.is_inference():
            self.module.autograd.graph.increment_version(output)
        return super().fill(output, result)

    def device(self, array: Array) -> Device:
        return array.device

    def gpu(self, array: Array) -> int | None:
        return int(array.device.index) if array.is_cuda else None

    def astype(self, array: Array, name: str) -> Array:
        return array.to(getattr(self.module, name))

    def complex(self, real: Array, imaginary: Array) -> Array:
        return self.module.complex(real, imaginary)

    def as_pairs(self, array: Array) -> Array | None:
        return self.module.view_as_real(array.resolve_conj()) if array.numel() else None

    def from_pairs(self, pairs: Array) -> Array:
        return self.module.view_as_complex(pairs)

    def stream(self, device: Device) -> tuple[int, object]:
        return self.module.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0, None

    def empty(self, shape: Shape, dtype: DType, device: Device) -> Array:
        own = dtype if isinstance(dtype, self.module.dtype) else getattr(self.module, type_name(dtype))
        return self.module.empty(shape, dtype=own, device=device)

    def to_host(self, array: Array) -> NDArray[Any]:
        array = array.detach().cpu().resolve_conj().resolve_neg()
        return np.asarray((array.float() if type_name(array.dtype) in HALVES else array).numpy())

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        return self.module.from_numpy(array.copy()).to(device)

    def exportable(self, array: Array) -> Array:
        return array.detach()


class Jax(Kind):
    name = "JAX"
    waits = True

    def adopt(self, values: Array) -> Array:
        if isinstance(values, self.module.core.Tracer):
            raise TypeError("rustencil cannot be traced by jax.jit, jax.grad or jax.vmap; call it on whole arrays")
        return values

    def can_lend(self, array: Array) -> bool:
        raise TypeError("JAX's arrays cannot be changed, so output must be a type or None")

    def check_writable(self, output: Array) -> None:
        self.can_lend(output)

    def gpu(self, array: Array) -> int | None:
        device = self.device(array)
        return None if device.platform == "cpu" else int(device.local_hardware_id)

    def astype(self, array: Array, name: str) -> Array:
        return array.astype(name)

    def replaced(self, array: Array, is_chosen: Array, value: Number) -> Array:
        return self.module.numpy.where(is_chosen, value, array)

    def complex(self, real: Array, imaginary: Array) -> Array:
        return self.module.lax.complex(real, imaginary)

    def as_pairs(self, array: Array) -> Array | None:
        return None

    def lend(self, array: Array) -> object:
        return array.__dlpack__(stream=self.stream(self.device(array))[0] or None)

    def device(self, array: Array) -> Device:
        if len(self.adopt(array).devices()) > 1:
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

    def to_host(self, array: Array) -> NDArray[Any]:
        cells = np.asarray(array)
        return cells.astype("float32") if cells.dtype.name in HALVES else cells

    def from_host(self, array: NDArray[Any], device: Device) -> Array:
        return self.module.device_put(array, device)

    def imported(self, array: Array) -> Array:
        return self.module.numpy.from_dlpack(array)


class Dask(Kind):
    name = "Dask"
    is_lazy = True

    def adopt(self, values: Array) -> Array:
        raise TypeError("only filters take a Dask array; this needs its cells in memory, so call compute() first")

    def astype(self, array: Array, name: str) -> Array:
        return array.astype(name)

    def complex(self, real: Array, imaginary: Array) -> Array:
        return self.module.map_blocks(NUMPY.complex, real, imaginary, meta=NUMPY.complex(real._meta, imaginary._meta))

    def as_pairs(self, array: Array) -> Array | None:
        return None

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
# Those of them that are not lazy.
IN_MEMORY = dict(KINDS)


def kind_of(values: object) -> Kind:
    if known := KINDS.get(type(values)):
        return known
    for library, name, kind in LIBRARIES:
        if isinstance(values, getattr(sys.modules.get(library), name, ())):
            found = KINDS.setdefault(type(values), kind(sys.modules[library]))
            return found if found.is_lazy else IN_MEMORY.setdefault(type(values), found)
    return NUMPY


def is_compiling() -> bool:
    """Whether `torch.compile` is reading the caller's code. It cannot read ours, so a call must then go through `opaque`."""
    return "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling()


def opaque(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, for `torch.compile` to call as it is, between two graphs."""
    disabled: Callable[..., Any] = sys.modules["torch"].compiler.disable(function)
    return disabled


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or kind_of(value) is not NUMPY
