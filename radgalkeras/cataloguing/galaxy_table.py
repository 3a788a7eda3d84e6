"""Lays the galaxies out as a table, with names and units."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from astropy import units
from astropy.table import Column, MaskedColumn, Table

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tiles import CUT_BEAMS
from radgalkeras.flags import SEPARATOR, TEXTS, Flag
from radgalkeras.prediction.answer_columns import answer_columns
from tfrecords_builder.cutouts.opening import image_stem

DOUBTFUL_JOIN, ARTEFACT = "doubtful join", "likely an artefact of a bright source"
_BRIGHTNESS = units.Jy / units.beam
_POSITION = {
    "ra": (units.deg, "ICRS right ascension of the flux-weighted centre"),
    "dec": (units.deg, "ICRS declination of the flux-weighted centre"),
}
_MEASURES = {
    "size": (units.arcsec, "Largest extent; a point source has the beam's"),
    "flux": (units.Jy, "Total flux density"),
    "flux_error": (units.Jy, "Its standard error, without that of the flux scale"),
    "peak": (_BRIGHTNESS, "Highest brightness"),
    "noise": (_BRIGHTNESS, "Local noise"),
    "snr": (None, "Peak over local noise"),
    "ra_error": (units.arcsec, "Standard error of the position, eastwards"),
    "dec_error": (units.arcsec, "Standard error of the position, northwards"),
    "position_angle": (units.deg, "Of the long axis, east of north"),
    "bending_angle": (units.deg, "Between the two arms; 0 is straight"),
    "n_components": (None, "Islands, or listed components, that were joined"),
    "x": (units.pix, "Column of the centre in the file, from 0"),
    "y": (units.pix, "Row of the centre in the file, from 0"),
    "x_min": (units.pix, "First column of the box"),
    "x_max": (units.pix, "Last column of the box"),
    "y_min": (units.pix, "First row of the box"),
    "y_max": (units.pix, "Last row of the box"),
}


def galaxy_table(
    mosaics: Sequence[Mosaic], columns: dict[str, np.ndarray], classes: list[str]
) -> Table:
    """The catalogue, from the `columns` of `Galaxies` and the model's `classes`."""
    numbers = columns["mosaic"]
    janskys = np.array([mosaic.janskys for mosaic in mosaics])

    def measured(name: str, unit: units.UnitBase | None, description: str) -> Column:
        values = columns[name]
        if unit in (units.Jy, _BRIGHTNESS):
            # If no image states its unit, their own levels are all that there is.
            unit, values = (
                (None, values) if np.isnan(janskys).all() else (unit, values * janskys[numbers])
            )
        if values.dtype.kind == "i":
            return Column(values, name, unit=unit, description=description)
        return MaskedColumn(values, name, np.isnan(values), unit=unit, description=description)

    answers = _answers(columns, classes)
    flags = {name: answers.pop(name) for name in list(answers) if name.startswith("flag_")}
    table = Table()
    table["id"] = np.array(_names(mosaics, columns), str)
    table["file"] = np.array([str(mosaic.file) for mosaic in mosaics])[numbers]
    table.add_columns([measured(name, *about) for name, about in _POSITION.items()])
    table.update(answers)
    table.add_columns([measured(name, *about) for name, about in _MEASURES.items()])
    scales = np.array([mosaic.pixel_scale for mosaic in mosaics])[numbers]
    beams = np.array([mosaic.beam.width for mosaic in mosaics])[numbers]
    table["pixel_scale"] = Column(scales, unit=units.arcsec, description="Of the file")
    table["beam"] = Column(beams * scales, unit=units.arcsec, description="Mean FWHM in the file")
    table.update(flags)
    return table


def _answers(columns: dict[str, np.ndarray], classes: list[str]) -> dict[str, np.ndarray]:
    """The columns that `predict` gives, with the flags that only the finding can raise."""
    answers = answer_columns(classes, columns)
    is_cut = (columns["clearance"] < CUT_BEAMS) & ~answers["flag_partly_blank"]
    answers["flag_partly_blank"] |= is_cut
    answers["flag_doubtful_join"] = columns["is_doubtful"]
    answers["flag_artefact"] = columns["is_artefact"]
    texts = [
        answers["flag"],
        np.where(columns["is_artefact"], ARTEFACT, ""),
        np.where(is_cut, TEXTS[Flag.PARTLY_BLANK], ""),
        np.where(columns["is_doubtful"], DOUBTFUL_JOIN, ""),
    ]
    joined = [SEPARATOR.join(filter(None, row)) for row in zip(*texts, strict=True)]
    return answers | {"flag": np.array(joined, str)}


def _names(mosaics: Sequence[Mosaic], columns: dict[str, np.ndarray]) -> list[str]:
    """A name from each position or, with none, from the file and the pixel. No two are alike."""
    names, counts = [], Counter[str]()
    places = (columns[name].tolist() for name in ("mosaic", "ra", "dec", "x", "y"))
    for number, ra, dec, x, y in zip(*places, strict=True):
        if math.isnan(ra):
            file = mosaics[number].file
            name = f"{image_stem(file) or file.name}_x{x:.0f}y{y:.0f}"
        else:
            name = iau_name(ra, dec)
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return names


def iau_name(ra: float, dec: float) -> str:
    """The name of a position in degrees. The IAU asks that digits be cut off, and not rounded.

    >>> iau_name(187.705930, 12.391123), iau_name(359.9999999, -0.5)
    ('J123049.42+122328.0', 'J235959.99-003000.0')
    """
    minutes, hundredths = divmod(int(ra % 360 * 24000), 6000)
    arcminutes, tenths = divmod(int(abs(dec) * 36000), 600)
    return (
        f"J{minutes // 60:02}{minutes % 60:02}{hundredths / 100:05.2f}{'-' if dec < 0 else '+'}"
        f"{arcminutes // 60:02}{arcminutes % 60:02}{tenths / 10:04.1f}"
    )
