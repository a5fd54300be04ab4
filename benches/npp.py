"""NVIDIA's NPP filters on f32 images that PyTorch holds. Each function returns one that does the job once."""

import ctypes
import shutil
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

Tensor = Any
Run = Callable[[], object]
REPLICATE = 2


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class Context(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        *((name, ctypes.c_int) for name in ("device", "processors", "processor_threads", "block_threads")),
        ("shared_bytes", ctypes.c_size_t),
        *((name, ctypes.c_int) for name in ("major", "minor", "flags", "reserved")),
    )


@cache
def library() -> tuple[ctypes.CDLL, Context]:
    folder = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent / "lib64"
    for name in ("nppc", "nppif", "nppim"):
        ctypes.CDLL(str(folder / f"lib{name}.so"), mode=ctypes.RTLD_GLOBAL)
    gpu = torch.cuda.get_device_properties(0)
    limits = (gpu.multi_processor_count, gpu.max_threads_per_multi_processor, 1024, gpu.shared_memory_per_block)
    return ctypes.CDLL(None), Context(None, 0, *limits, gpu.major, gpu.minor)


def call(name: str, *arguments: Any) -> None:  # noqa: ANN401
    functions, context = library()
    values = [ctypes.c_void_p(value.data_ptr()) if torch.is_tensor(value) else value for value in arguments]
    if status := functions[f"nppiFilter{name}_32f_C1R_Ctx"](*values, context):
        raise RuntimeError(f"NPP's {name} gave status {status}")


def bordered(name: str, x: Tensor, y: Tensor, *window: object) -> Run:
    size, step = Pair(x.shape[1], x.shape[0]), 4 * x.shape[1]
    return partial(call, f"{name}Border", x, step, size, Pair(0, 0), y, step, size, *window, REPLICATE)


def dense(x: Tensor, y: Tensor, side: int) -> Run:
    return bordered("", x, y, torch.rand(side * side, device="cuda"), Pair(side, side), Pair(side // 2, side // 2))


def separable(x: Tensor, y: Tensor, taps: int) -> Run:
    between, window = torch.empty_like(x), (torch.rand(taps, device="cuda"), taps, taps // 2)
    rows, columns = bordered("Row", x, between, *window), bordered("Column", between, y, *window)
    return lambda: (rows(), columns())


def box(x: Tensor, y: Tensor, name: str, side: int) -> Run:
    return bordered(name, x, y, Pair(side, side), Pair(side // 2, side // 2))


def median(x: Tensor, y: Tensor, side: int) -> Run:
    """This one has no edge rule, so it does only the whole windows."""
    inner, window = Pair(x.shape[1] - side + 1, x.shape[0] - side + 1), Pair(side, side)
    step, needed = 4 * x.shape[1], ctypes.c_uint()
    call("MedianGetBufferSize", inner, window, ctypes.byref(needed))
    scratch = torch.empty(needed.value + 1, dtype=torch.uint8, device="cuda")
    return partial(call, "Median", x, step, y, step, inner, window, Pair(0, 0), scratch)
