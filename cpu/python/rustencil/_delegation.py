"""Hands a function that is no stencil to the array's own library: SciPy on the host, and CuPy on a GPU."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

import numpy as np

from ._arguments import Option
from ._chain import Chain
from ._errors import required
from ._kinds import NUMPY, Array, CuPy, is_array, is_compiling, kind_of, opaque
from ._run import check_is_array
from ._types import is_type, type_name
from ._wrappers import bare, numbered, release, wrapper_of

# The parameters that are only read, and that CuPy wants on the GPU. A script for SciPy gives lists or NumPy's arrays.
UPLOADED = frozenset(["coordinates", "footprint", "index", "labels", "mask", "matrix", "structure"])
# The parameters that take an array to fill. The first also takes a type.
FILLED = frozenset(["output", "distances", "indices"])


def delegate(name: str, arguments: Sequence[Option], keywords: Mapping[str, Option], keeps_labels: bool) -> Option:
    """No array moves to the host. `keeps_labels` says that a result lies on the grid of the function's input."""
    if is_compiling():
        return opaque(delegate)(name, arguments, keywords, keeps_labels)
    given = [*arguments, *keywords.values()]
    cells = [bare(value) if wrapper_of(value) else value for value in given]
    if any(type(value) is Chain for value in cells):
        raise TypeError(f"{name} is no stencil, so it cannot be a step of a chain; apply it to the chain's result")
    if any(kind_of(value).is_lazy for value in cells):
        raise TypeError(f"{name} needs the whole array in memory, and this one is Dask's; call compute() first")
    gpu = next((own for value in cells if (own := kind_of(value).gpu(value)) is not None), None)
    function = library_function(name, gpu is not None)
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}(): {error}") from None
    names = [*list(signature.parameters)[: len(arguments)], *keywords]
    first = names.index(next(iter(signature.parameters)))
    outputs = [at for at, parameter in enumerate(names) if parameter in FILLED and is_array(cells[at])]
    for at in outputs:
        if (outer := wrapper_of(given[at])) and not outer.lends_cells:
            check_is_array(given[at])
    wrapper = wrapper_of(given[first])

    def argument(parameter: str, value: Option) -> Option:
        if parameter in ("axis", "axes") and wrapper:
            return numbered(value, wrapper.axis_names(given[first]))
        if parameter in FILLED and is_array(value):
            kind_of(value).check_writable(value)
        elif parameter == "output" and value is not None and is_type(value):
            return np.dtype(type_name(value))
        value = shared_with_library(value)
        if gpu is not None and parameter in UPLOADED and isinstance(value, np.ndarray | list | tuple | range):
            return required("cupy", "CuPy", name).asarray(value)
        return value

    def returned(result: Option) -> Option:
        if type(result) is tuple:
            return tuple(map(returned, result))
        if not (isinstance(result, np.ndarray) or isinstance(kind_of(result), CuPy)):
            return result
        for at in outputs:
            if result is shared[at]:
                return given[at]
        result = taken_back(result, cells[first])
        if wrapper and (not wrapper.axis_names(given[first]) or (keeps_labels and result.shape == cells[first].shape)):
            return wrapper.wrap(given[first], result, None)
        return result

    with nullcontext() if gpu is None else required("cupy", "CuPy", name).cuda.Device(gpu):
        shared = list(map(argument, names, cells))
        options = dict(zip(keywords, shared[len(arguments) :], strict=True))
        result = function(*shared[: len(arguments)], **options)
        # The function may have filled a copy. Also, the array's own library must learn of the change.
        for at in outputs:
            kind_of(cells[at]).fill(cells[at], taken_back(shared[at], cells[at]))
        release(given, cells)
        return returned(result)


def library_function(name: str, is_on_gpu: bool) -> Callable[..., Option]:
    module, library = ("cupyx.scipy.ndimage", "CuPy") if is_on_gpu else ("scipy.ndimage", "SciPy")
    functions = required(module, library, f"{name} on {'a GPU' if is_on_gpu else 'the CPU'}")
    function: Callable[..., Option] | None = getattr(functions, name, None)
    if function is None:
        raise NotImplementedError(f"the installed {library} has no {name}, and rustencil does not move arrays unasked")
    return function


def shared_with_library(value: Option) -> Option:
    """A tensor of PyTorch's or JAX's becomes an array of NumPy's or CuPy's, on the same device."""
    kind = kind_of(value)
    if kind is NUMPY or isinstance(kind, CuPy):
        return value
    # This refuses what is traced, or needs gradients.
    kind.lend(value := kind.adopt(value))
    if kind.gpu(value) is None:
        return kind.to_host(value)
    return required("cupy", "CuPy", f"a GPU array of {kind.name}").from_dlpack(kind.exportable(value))


def taken_back(result: Array, like: Array) -> Array:
    kind = kind_of(like)
    if kind is NUMPY or isinstance(kind, CuPy):
        return result
    return kind.from_host(result, kind.device(like)) if isinstance(result, np.ndarray) else kind.imported(result)
