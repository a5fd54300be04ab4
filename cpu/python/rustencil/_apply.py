"""Applies one filter to any array. A call that was made before finds its chain and its plan ready."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from . import _complex, _masked
from ._arguments import Option, real
from ._chain import Build, Chain, defined
from ._context import Context, Rules
from ._errors import ArgumentError, warn
from ._evaluate import delivered, evaluate, output_type
from ._jobs import Job, cached
from ._kinds import IN_MEMORY, Array, is_compiling, opaque
from ._options import PLAIN, frozen, real_parts, thawed
from ._run import fresh, launch
from ._steps import first_cells
from ._types import COMPLEX, DType, float_for, is_integral, is_type, type_name
from ._wrappers import unwrapped

KEYWORDS = frozenset([*Rules._fields, "device"])


class Call(NamedTuple):
    """A filter with its frozen options, of which the first are the axes, the mode and `cval`."""

    build: Build
    options: tuple[Hashable, ...]
    rules: Hashable = ()
    device: object = None

    def job(self, values: Array, output: Array | DType) -> Job:
        return cached(self.build, values.ndim, values.dtype, output_type(output), self.rules, *self.options)

    def first_cells(self, rank: int) -> list[int]:
        chain, _ = defined(self.build, rank, thawed(real_parts(self.options)), Rules(*thawed(self.rules)))
        return first_cells(chain._steps([rank] * 2), [rank] * 2)


def apply(
    build: Build,
    values: Array,
    output: Array | DType,
    keywords: Mapping[str, Option],
    *options: Option,
    second: Array | None = None,
) -> Array:
    """The commonest calls take the shortest way. `apply_to` would give the same result.

    A `second` array has the same library, shape and type.
    """
    if is_compiling():
        return opaque(apply)(build, values, output, keywords, *options, second=second)
    kind, cval, arrays = IN_MEMORY.get(type(values)), options[2], [values] if second is None else [values, second]
    # The cache would take -0.0 for 0.0, unless it is frozen.
    if kind is None or "device" in keywords or (type(cval) is float and not cval and math.copysign(1.0, cval) < 0):
        return apply_to(build, arrays, output, keywords, options)
    source = kind.adopt(values)
    device = kind.device(source)
    if output is None:
        target, dtype = kind.empty(source.shape, source.dtype, device), None
    elif type(output) is type(values) and output.shape == source.shape and kind.can_lend(output):
        target, dtype = output, output.dtype
    elif is_type(output):
        target, dtype = fresh(kind, source.shape, output, device), output
    else:
        return apply_to(build, arrays, output, keywords, options)
    sources = [kind.lend(source)] if second is None else [kind.lend(source), kind.lend(kind.adopt(second))]
    arguments = sources, target, kind.lend(target), kind.stream(device)[0]
    # This comes last. Reading an option from a GPU waits for the stream, which then idles until our launch.
    if not PLAIN.issuperset(map(type, options)):
        options = tuple([option if type(option) in PLAIN else frozen(option) for option in options])
    rules = frozen(tuple(rules_of(keywords))) if keywords else ()
    _, _, warnings, direct = cached(build, source.ndim, source.dtype, dtype, rules, *options)
    if direct is None:
        return apply_to(build, arrays, output, keywords, options)
    for warning in warnings:
        warn(*warning)
    result = launch(direct, kind, device, arguments)
    return kind.fill(output, result) if target is output else result


def rules_of(keywords: Mapping[str, Option]) -> Rules:
    if not KEYWORDS.issuperset(keywords):
        unknown, known = min(set(keywords) - KEYWORDS), ", ".join(sorted(KEYWORDS))
        raise TypeError(f"unexpected keyword argument {unknown!r}; beside SciPy's, the keywords are {known}")
    return Rules(**{name: value for name, value in keywords.items() if name != "device"})


def apply_to(
    build: Build,
    arrays: Sequence[Array],
    output: Array | DType,
    keywords: Mapping[str, Option],
    options: Sequence[Option],
) -> Array:
    """The filter works on the first array. Its definition may use a second."""
    rules, device = rules_of(keywords), keywords.get("device")
    if type(arrays[0]) is Chain:
        if device is not None:
            raise ArgumentError("a step of a chain takes no device; give it when the chain is called")
        return arrays[0]._filtered(build, options, output, rules, arrays[1:])

    call = Call(build, (), frozen(tuple(rules)), device)

    def compute(cells: list[Array], output: Array | DType, axes: Option) -> Array:
        nonlocal call
        own: Option = frozen((axes, *options[1:]))
        call = call._replace(options=own)
        job = call.job(cells[0], output)
        for warning in job.warnings:
            warn(*warning)
        return (with_mask if _masked.any_masked(cells) else computed)(call, job, cells, output)

    return unwrapped(compute, arrays, output, options[0], lambda ranks: call.first_cells(ranks[0]))


def computed(call: Call, job: Job, arrays: Sequence[Array], output: Array | DType) -> Array:
    if job.chain is None:
        values, rules = arrays[0], Rules(*thawed(call.rules))
        if type_name(values.dtype) in COMPLEX and (rules.nan != "propagate" or rules.nodata is not None):
            values = _complex.with_nan(values, None if rules.nodata is None else real("nodata", rules.nodata))
            call = call._replace(rules=frozen(tuple(rules._replace(nodata=None))))
        return _complex.filtered(call.build, call.options, values, output, job.dtype, partial(again, call))
    if arrays[0].ndim > 0:
        return evaluate(job.chain, arrays, job.dtype if output is None else output, call.device)
    # The kernels need an axis.
    result = evaluate(job.chain, [array[None] for array in arrays], job.dtype, call.device).reshape(())
    return result if output is None else delivered(result, output)


def again(call: Call, build: Build, options: Sequence[Option], values: Array, dtype: str) -> Array:
    """A filter that is part of a call's work. It has the call's keywords."""
    own: Option = frozen(tuple(options))
    call = call._replace(build=build, options=own)
    return computed(call, call.job(values, dtype), [values], dtype)


def with_mask(call: Call, job: Job, arrays: Sequence[Array], output: Array | DType) -> Array:
    """The result is masked where it is missing. So one of integers is computed in floats first."""
    values, is_rounded = _masked.with_nan(arrays[0]), is_integral(job.dtype)
    dtype = float_for(job.dtype, type_name(values.dtype)) if is_rounded else job.dtype
    cells = again(call, call.build, call.options, values, dtype)
    mask = np.isnan(cells)
    if is_rounded:
        cells = converted(cells, job.dtype)
    return _masked.masked_result(cells, mask, arrays[0], output)


def unchanged(context: Context) -> Chain:
    return Chain.input()


def converted(values: Array, output: Array | DType) -> Array:
    """Rounds and saturates the cells, as a filter does its result."""
    if type_name(values.dtype) in COMPLEX:
        return delivered(values, _complex.complex_output(output_type(output) or "", output)[1])
    return apply(unchanged, values, output, {}, None, "nearest", 0)
