"""Times the program on large files, beside pandas, and measures its peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

WINDOW = 53
PANDAS = f"""
import sys, pandas
table = pandas.read_csv(sys.argv[1])
table["level_mean"] = table["level"].rolling({WINDOW}, center=True, min_periods=1).mean()
table.to_csv(sys.argv[2], index=False)
"""
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:])
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(label: str, source: Path, command: list[str | Path]) -> float:
    """Prints a command's time and peak memory, and returns the time."""
    os.sync()
    start = time.perf_counter()
    peak = int(subprocess.run([sys.executable, "-c", MEASURE, *command], check=True, stdout=subprocess.PIPE).stdout)
    seconds, size = time.perf_counter() - start, source.stat().st_size
    print(
        f"{label:28} {size / 1e9:5.2f} GB {seconds:7.2f} s   peak {peak / 1e6:5.0f} MB, {peak / size:.2f} of the file"
    )
    return seconds


def make_log(path: Path, size: float) -> None:
    """A sensor log of about 40 bytes a row. One seeded day repeats."""
    random, rows = np.random.default_rng(1), 86400
    day = pd.DataFrame({"time": pd.date_range("2026-01-01", periods=rows, freq="s")})
    day["level"] = (300 + random.normal(size=rows).cumsum()).round(4)
    day["temperature"] = random.normal(15, 5, rows).round(2)
    day["status"] = random.choice(["ok", "check"], rows)
    text = day.to_csv(index=False, header=False)
    with path.open("w") as file:
        file.write(",".join(day.columns) + "\n")
        file.writelines(text for _ in range(round(size / len(text))))


def make_volume(path: Path, size: float) -> None:
    plane = np.random.default_rng(2).random((1000, 1000), dtype=np.float32)
    volume = np.lib.format.open_memmap(path, "w+", plane.dtype, (round(size / plane.nbytes), *plane.shape))
    volume[:] = plane
    volume.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-pandas", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log, ours, theirs, volume, smooth = (
            Path(folder, name) for name in ["a.csv", "b.csv", "c.csv", "a.npy", "b.npy"]
        )
        stencil = [given.program, "--device", given.device]
        for size in 1e8, 1e9:
            make_log(log, size)
            mean = ["mean", log, "--column", "level", "--size", str(WINDOW), "--mode", "shrink", "-o", ours]
            seconds = run("CSV, stencil", log, stencil + mean)
        if not given.no_pandas:
            ratio = run("CSV, pandas", log, [sys.executable, "-c", PANDAS, log, theirs]) / seconds
            print(f"stencil is {ratio:.1f} times as fast", flush=True)
            subprocess.run([*stencil, "compare", ours, theirs, "--column", "level_mean", "--atol", "1e-9"], check=True)
        for size in 4e8, 4e9:
            make_volume(volume, size)
            run("NPY, gaussian --sigma 2", volume, [*stencil, "gaussian", volume, "--sigma", "2", "-o", smooth])
        run("NPY, mean --size 5", volume, [*stencil, "mean", volume, "--size", "5", "-o", smooth])
        run("NPY, tophat --size 5", volume, [*stencil, "tophat", volume, "--size", "5", "-o", smooth])


if __name__ == "__main__":
    main()
