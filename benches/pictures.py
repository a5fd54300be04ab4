"""Draws the pictures of speed and edges in docs/. It needs Matplotlib.

python3 benches/pictures.py target/release/stencil PEERS.json docs
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.patches import Rectangle

OURS = "#b7410e"
MARKERS = {"CuPy": "o", "PyTorch": "P", "cuDNN": "v", "torch.compile": "s", "JAX": "^", "NPP": "D"}


def speed(rows: list[dict[str, Any]], path: Path) -> None:
    """Our share of a copy's speed as bars, and each peer's as a mark, from what peers.py wrote."""
    figure, axes = plt.subplots(figsize=(8, 8), layout="constrained")
    axes.barh(
        [row["name"] for row in rows], [row["share_of_copy"] for row in rows], color=OURS, alpha=0.35, label="rustencil"
    )
    for peer, marker in MARKERS.items():
        timed = [row for row in rows if peer in row["peers"]]
        shares = [row["share_of_copy"] * row["ms"] / row["peers"][peer] for row in timed]
        axes.scatter(shares, [row["name"] for row in timed], marker=marker, s=26, label=peer, zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Share of a device copy's speed (higher is faster)", title=rows[0]["device"], ylim=(len(rows), -1))
    figure.legend(loc="outside lower center", ncols=7, frameon=False, columnspacing=0.8, handletextpad=0.3)
    figure.savefig(path, dpi=100)


def edges(stencil: str, path: Path) -> None:
    """What the program sees around an image: a panel is nine copies of it, each shifted by a single weight."""
    side, margin = 12, 8
    rows, columns = np.indices((side, side))
    letter = (columns // 2 == 1) & (rows > 1) & (rows < 10) | np.isin(rows, (2, 5)) & (columns > 1) & (
        columns < 11 - rows
    )
    figure, panels = plt.subplots(1, 6, figsize=(11, 2.2), layout="constrained")
    with tempfile.TemporaryDirectory() as folder:
        image, weights, result = (Path(folder, name + ".npy") for name in ("image", "weights", "result"))
        np.save(image, 0.3 + (rows + 2 * columns) / 66 + 0.6 * letter)
        for panel, mode in zip(panels, ("reflect", "mirror", "nearest", "wrap", "constant", "shrink"), strict=True):
            seen = np.zeros((side + 2 * margin,) * 2)
            for row, column in np.ndindex(3, 3):
                shift = np.zeros((2 * margin + 1,) * 2)
                shift[row * margin, column * margin] = 1
                np.save(weights, shift)
                options = ["--weights", str(weights), "--mode", mode, "--device", "cpu", "-o", str(result)]
                subprocess.run([stencil, "correlate", str(image), *options], check=True)
                seen[row * margin :, column * margin :][:side, :side] = np.load(result)
            panel.imshow(seen, vmin=0, vmax=1.3)
            panel.add_patch(Rectangle((margin - 0.5,) * 2, side, side, fill=False, color="red"))
            panel.set(title=mode, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    edges(sys.argv[1], Path(sys.argv[3], "edges.png"))
    speed(json.loads(Path(sys.argv[2]).read_text()), Path(sys.argv[3], "speed.png"))


if __name__ == "__main__":
    main()
