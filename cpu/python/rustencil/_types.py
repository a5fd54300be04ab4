"""The types of cells. They go by name, since NumPy has no bfloat16 and PyTorch's types are not NumPy's."""

import math
from functools import cache
from typing import Any

import numpy as np

# Of whichever library the caller uses, or a name.
DType = Any
# A letter and a number of bits.
TypeCode = tuple[str, int]

# Those that the kernels read and write.
CODES: dict[str, TypeCode] = {
    "bool": ("u", 8),
    **{f"{name}{bits}": (name[0], bits) for name in ("int", "uint") for bits in (8, 16, 32, 64)},
    "float32": ("f", 32),
    "float64": ("f", 64),
}
# These are computed in float32.
HALVES = ("float16", "bfloat16")
# In binary.
BFLOAT16_DIGITS = 8
# With the type of each part.
COMPLEX = {"complex64": "float32", "complex128": "float64"}


@cache
def type_name(dtype: DType) -> str:
    text = str(dtype)
    name = text.removeprefix("torch.") if text.startswith("torch.") or text in HALVES else np.dtype(dtype).name
    if name not in (*CODES, *HALVES, *COMPLEX):
        others = ", ".join([*HALVES, "float32", "float64", *COMPLEX])
        raise TypeError(f"the type {dtype} is not supported; an array's cells can be bool, integers, {others}")
    return name


def type_code(dtype: DType) -> TypeCode:
    name = type_name(dtype)
    if name not in CODES:
        raise TypeError(f"{name} is not supported here; the types are bool, integers, float32 and float64")
    return CODES[name]


def float_for(*names: str) -> str:
    """The float in which cells of these types are computed: float32, unless that would round some."""
    is_narrow = all(name in (*HALVES, "float32", "complex64") or CODES.get(name, ("", 64))[1] <= 16 for name in names)
    return "float32" if is_narrow else "float64"


def complex_for(name: str) -> str:
    """The complex type whose parts are the `float_for` this type."""
    return "complex64" if float_for(name) == "float32" else "complex128"


def as_held(number: float, name: str) -> float:
    """What a cell holds once it is given the number, if it is of a half type. The kernels round for their own types."""
    if name == "float16":
        with np.errstate(over="ignore"):
            return float(np.float16(float(number)))
    if name == "bfloat16" and abs(number) <= float(np.finfo("float32").max):
        fraction, exponent = math.frexp(number)
        return math.ldexp(round(math.ldexp(fraction, BFLOAT16_DIGITS)), exponent - BFLOAT16_DIGITS)
    return number


def is_integral(name: str) -> bool:
    return name in CODES and CODES[name][0] != "f"


SIGNS_OF_AN_ARRAY = ("shape", "__dlpack__", "__cuda_array_interface__")


def is_type(output: object) -> bool:
    """NumPy would take any array with a dtype, such as Zarr's or xarray's, for that type, and leave it unwritten."""
    if isinstance(output, type | np.dtype | str):
        return True
    return not (isinstance(output, list) or any(hasattr(output, name) for name in SIGNS_OF_AN_ARRAY))
