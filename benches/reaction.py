"""Times Gray-Scott as a user's rule, under torch.compile and under JAX, in one run on one GPU.

Usage: reaction.py PATH/TO/own-rule
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
import torch

DIFFUSIVITIES, FEED, KILL = (0.16, 0.08), 0.0545, 0.062
STEPS = 100

# A tensor of either library.
Cells = Any
Pair = tuple[Cells, Cells]


def react(u: Cells, v: Cells, around: Callable[[Cells], Cells]) -> Pair:
    """The update of the example's rule. `around` sums a field's four neighbours on a torus."""
    reaction = u * v * v
    return (
        u + DIFFUSIVITIES[0] * (around(u) - 4 * u) - reaction + FEED * (1 - u),
        v + DIFFUSIVITIES[1] * (around(v) - 4 * v) + reaction - (FEED + KILL) * v,
    )


def by_rolling(roll: Callable[[Cells, int, int], Cells]) -> Callable[[Cells], Cells]:
    return lambda a: roll(a, 1, 0) + roll(a, 1, 1) + roll(a, -1, 1) + roll(a, -1, 0)


def by_padding(pad: Callable[[Cells], Cells]) -> Callable[[Cells], Cells]:
    def around(a: Cells) -> Cells:
        p = pad(a)
        return p[:-2, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] + p[2:, 1:-1]

    return around


def with_torch(around: Callable[[Cells], Cells], first: Pair) -> Callable[[], float]:
    torch.compiler.reset()
    step, fields = torch.compile(lambda u, v: react(u, v, around)), [torch.from_numpy(a).cuda() for a in first]

    def run() -> float:
        u, v = fields
        for _ in range(STEPS):
            u, v = step(u, v)
        return float(v.mean())

    return run


def with_jax(around: Callable[[Cells], Cells], first: Pair) -> Callable[[], float]:
    def mean(fields: Pair) -> Cells:
        # Unrolled twice, the loop needs no copy to put its results back in place.
        return jax.lax.fori_loop(0, STEPS, lambda _, uv: react(uv[0], uv[1], around), fields, unroll=2)[1].mean()

    compiled, fields = jax.jit(mean), tuple(jnp.asarray(a) for a in first)
    return lambda: float(compiled(fields))


def rate(run: Callable[[], float], side: int, mean_v: float) -> float:
    """GCells/s: the median of five runs, after one that compiles and is checked."""
    if abs((found := run()) / mean_v - 1) > 1e-4:
        sys.exit(f"the mean of v is {found}, and the rule gives {mean_v}")
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return side * side * STEPS / statistics.median(seconds) / 1e9


def main() -> None:
    rates = json.loads(subprocess.run([sys.argv[1], "bench"], check=True, stdout=subprocess.PIPE).stdout)
    side, mean_v = rates.pop("side"), rates.pop("mean_v")
    y, x = np.ogrid[:side, :side]
    first = ((1 - (y + 2 * x) % 32 / 64).astype(np.float32), ((3 * y + x) % 64 / 256).astype(np.float32))
    peers = {
        "torch.compile, roll": (with_torch, by_rolling(torch.roll)),
        "torch.compile, pad": (
            with_torch,
            by_padding(lambda a: torch.nn.functional.pad(a[None], [1] * 4, "circular")[0]),
        ),
        "JAX, roll": (with_jax, by_rolling(jnp.roll)),
        "JAX, pad": (with_jax, by_padding(lambda a: jnp.pad(a, 1, "wrap"))),
    }
    for name, (prepare, around) in peers.items():
        rates[f"gray_scott by {name}"] = rate(prepare(around, first), side, mean_v)
    for name, value in rates.items():
        print(f"{name:<36}{value:>9.1f} GCells/s")


if __name__ == "__main__":
    main()
