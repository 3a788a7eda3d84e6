"""Runs PyBDSF, in an environment of its own: `python run_pybdsf.py MOSAIC LIST.fits [BOX]`.

It uses two cores and PyBDSF's own thresholds, which are ours: peaks over 5 sigma, islands over 3.
With BOX, it maps the noise in boxes of that many pixels. Otherwise it chooses for itself.
"""

import sys

import bdsf

if __name__ == "__main__":
    mosaic, out, *box = sys.argv[1:]
    mapping = {"rms_map": True, "rms_box": (int(box[0]), int(box[0]) // 4)} if box else {}
    # The frequency plays no part.
    found = bdsf.process_image(mosaic, ncores=2, quiet=True, frequency=1e9, **mapping)
    found.write_catalog(outfile=out, format="fits", catalog_type="srl", clobber=True)
