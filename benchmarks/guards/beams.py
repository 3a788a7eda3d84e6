"""How well the noise shows a beam, for docs/images.md: `python -m benchmarks.guards.beams DATA`."""

from pathlib import Path

import click
import numpy as np

from tfrecords_builder.cutouts.opening import open_image
from tfrecords_builder.imaging.noise_beam import measure_beam
from tfrecords_builder.imaging.surveys import beam_width, beams_differ

FOLDERS = ("frdeep/FIRST", "frdeep/NVSS", "lotss")


def measured_over_true(file):
    with open_image(file) as image:
        return measure_beam(image) * image.pixel_scale / beam_width(image.beam)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data):
    """Measure the beam of each real cutout in DATA, and compare it with the known one."""
    for folder in FOLDERS:
        ratios = np.array(list(map(measured_over_true, (data / folder).rglob("*.fits*"))))
        found = ratios[np.isfinite(ratios)]
        low, median, high = np.percentile(found, [5, 50, 95])
        print(
            f"{folder}: {len(found)} of {len(ratios)} measured, {median:.2f} ({low:.2f} to "
            f"{high:.2f}) times the true width, {beams_differ(found, 1).sum()} like another beam"
        )


if __name__ == "__main__":
    main()
