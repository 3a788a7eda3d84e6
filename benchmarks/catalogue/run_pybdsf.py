"""Runs PyBDSF, in an environment of its own: `python run_pybdsf.py MOSAIC LIST.fits`.

It uses two cores and PyBDSF's own thresholds, which are ours: peaks over 5 sigma, islands over 3.
"""

import sys

import bdsf

if __name__ == "__main__":
    mosaic, out = sys.argv[1:]
    found = bdsf.process_image(mosaic, ncores=2, quiet=True, frequency=1e9)  # It plays no part.
    found.write_catalog(outfile=out, format="fits", catalog_type="srl", clobber=True)
