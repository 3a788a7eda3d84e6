"""The errors of matching copies, for docs/records.md: `python -m benchmarks.guards.copies --help`.

Positions are hidden throughout, so only the pixels can tell. Changed copies of training images
should all be found among the originals. Test images, changed in the same ways, should not be.
"""

import io
from pathlib import Path

import click
import numpy as np
from PIL import Image

from radgalkeras.classifier.provenance import Seen
from radgalkeras.reproduce.workspace import records_in
from tfrecords_builder.imaging import preprocessing, sky
from tfrecords_builder.records.identity.copies import find_copies
from tfrecords_builder.records.identity.fingerprint import take_fingerprint

SETS = {
    "FR-DEEP FIRST": ("frdeep/first.csv", {}),
    "FR-DEEP NVSS": ("frdeep/nvss.csv", {}),
    "MiraBest": ("mirabest/confident.csv", {}),
    "RadioGalaxyDataset": ("first_four/sources.csv", {}),
    "EMU": ("emu/sources.csv", {}),
    "Galaxy Zoo": ("galaxy_zoo/sources.csv", {"pixels": "jpeg"}),
}


def as_picture(image):
    if image.dtype == np.uint8:
        return image
    return preprocessing.to_8bit(preprocessing.clip(*preprocessing.level(image))).astype(np.uint8)


def as_jpeg(image, _):
    saved = io.BytesIO()
    Image.fromarray(as_picture(image).squeeze()).save(saved, "jpeg", quality=75)
    return np.atleast_3d(Image.open(saved))


def turned(image, rng):
    picture = Image.fromarray(np.nan_to_num(image).squeeze())
    return np.atleast_3d(picture.rotate(rng.uniform(0, 360), Image.BICUBIC))


def shifted(image, rng):
    top, left = (len(image) - 120) // 2 + rng.integers(-10, 11, 2)
    return image[top : top + 120, left : left + 120]


CHANGES = {
    "flipped": lambda image, rng: np.rot90(image[::-1], rng.integers(4)),
    "turned": turned,
    "PNG": lambda image, _: as_picture(image),
    "JPEG": as_jpeg,
    "100 pixels": lambda image, _: preprocessing.crop_centre(image, 100),
    "shifted": shifted,
    "turned JPEG": lambda image, rng: as_jpeg(turned(image, rng), rng),
}


def changed_fingerprints(records):
    """`(changes, sources)`."""
    rng = np.random.default_rng(0)
    rows = [
        [take_fingerprint(change(image, rng)) for change in CHANGES.values()]
        for image in records.iter_whole_images()
    ]
    return np.array(rows).T


def split_sources(records, most):
    """All that a model would see, a sample of it, and a sample of the test part."""
    originals = records[records.index["split"] != "test"]
    return originals, originals.sample(most), apart_from(originals, records["test"]).sample(most)


def apart_from(originals, test):
    """The test sources whose image holds no original. Any other really is a shifted copy."""
    width = preprocessing.PAPER_FIELD * (test.manifest.pixel_scale or 0)
    return test[~sky.is_near(test.index["position"], originals.index["position"], width / 2)]


def count_found(fingerprints, originals):
    return len(np.unique(find_copies(fingerprints, originals.identities.fingerprints).copy))


def report_changes(name, records, most):
    originals, copies, strangers = split_sources(records, most)
    found = [count_found(each, originals) for each in changed_fingerprints(copies)]
    taken = [count_found(each, originals) for each in changed_fingerprints(strangers)]
    missed = " | ".join(str(len(copies) - count) for count in found)
    share = sum(taken) / len(CHANGES) / len(strangers)
    print(f"| {name} | {len(originals)} | {len(copies)} | {missed} | {share:.2%} |", flush=True)


def report_published(survey, fits, data, work, field):
    """The authors' own pictures, as `evaluate` meets them after training on the FITS files."""
    folder = data / "frdeep" / "published_png" / survey
    pictures = records_in(work / f"published-{survey}-{field}", folder, field=field)
    names = [name.rpartition("_")[0] for name in pictures.index["id"]]
    originals, _, apart = split_sources(fits, len(fits))
    seen = Seen.of(originals).includes(pictures)
    copies, strangers = (seen[np.isin(names, part.index["id"])] for part in (originals, apart))
    print(
        f"Published {survey} pictures, field {field}: missed {(~copies).sum()} of {len(copies)}; "
        f"took {strangers.sum()} of {len(strangers)} others for copies"
    )


@click.command()
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--work", default="build/copies", type=Path, show_default=True)
@click.option("--most", default=300, show_default=True, help="Images of each part to change.")
def main(data, work, most):
    """Count the copies that are missed, and the distinct galaxies that are taken for copies."""
    print(f"| Set | Originals | Copies | {' | '.join(CHANGES)} | Taken for copies |")
    built = {}
    for name, (table, options) in SETS.items():
        built[name] = records_in(work / name, data / table, **options)
        report_changes(name, built[name], most)
    four = built["RadioGalaxyDataset"]
    report_changes(
        "RadioGalaxyDataset, less compact", four[np.array(four.label_names) != "compact"], most
    )
    for survey in ("FIRST", "NVSS"):
        for field in (150, 100):
            report_published(survey, built[f"FR-DEEP {survey}"], data, work, field)


if __name__ == "__main__":
    main()
