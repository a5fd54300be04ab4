"""Removes the background from a Zarr volume of any size, a few chunks at a time.

pip install './cpu/python[dask]' zarr
python examples/dask/zarr_to_zarr.py volume.zarr spots.zarr [--gpu]
"""

import argparse

import dask.array as da

from rustencil import ndimage


def main() -> None:
    parser = argparse.ArgumentParser(description="Blur a Zarr array, and keep the spots that stand out.")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--sigma", type=float, default=1.5, help="of the blur, in cells")
    parser.add_argument("--size", type=int, default=9, help="spots are narrower than this many cells")
    parser.add_argument("--gpu", action="store_true", help="filter on the GPU, which needs CuPy")
    options = parser.parse_args()

    volume = da.from_zarr(options.input)  # type: ignore[no-untyped-call, unused-ignore]
    if options.gpu:
        volume = volume.to_backend("cupy")
    smooth = ndimage.gaussian_filter(volume, options.sigma, output="float32")
    spots = ndimage.white_tophat(smooth, options.size)
    # Nothing has been read so far. This runs the job, on a `distributed.Client` if one has been made.
    spots.to_backend("numpy").to_zarr(options.output)


if __name__ == "__main__":
    main()
