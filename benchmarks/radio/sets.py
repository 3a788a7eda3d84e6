"""The labelled sets, with each label put in the terms of the five classes."""

import dataclasses
import json

import numpy as np
from astropy.table import Table

from benchmarks.radio.emu_overlap import distances_to_test_galaxies
from radgalkeras.reproduce.workspace import records_in, write

CLASSES = ["FRI", "FRII", "bent", "compact", "resolved"]
ANY_JETS, NO_JETS, FRI_OR_BENT = "FRI|FRII|bent", "compact|resolved", "FRI|bent"
FIRST_SETS = "FR-DEEP", "MiraBest", "first_four"
TABLES = {
    "FR-DEEP": ("frdeep/first.csv", {}),
    "MiraBest": ("mirabest/all.csv", {}),
    "first_four": ("first_four/sources.csv", {"pixel_scale": 1.8, "beam": 5.4}),
    "EMU": ("emu/sources.csv", {"pixel_scale": 2.0, "beam": 13.0}),
    "LoTSS": ("lotss/sources.csv", {}),
}
# Only MiraBest's confident FR I and first_four's were told apart from bent sources.
_MEANINGS = {
    "FR-DEEP": {"FRI": FRI_OR_BENT},
    "first_four": {"compact": NO_JETS},
    "EMU": {"FRI": FRI_OR_BENT, "FRX": ANY_JETS, "R": NO_JETS},
}
_MIRABEST_CODES = {"100": "FRI", "102": "bent", "104": "bent", "112": "bent"}
_MIRABEST_FIRST_DIGITS = {"1": FRI_OR_BENT, "2": "FRII", "3": ANY_JETS}
# A view reaches 165 of EMU's pixels from its centre.
_CLEAR_OF_TEST_GALAXIES = 180


def table_of(name, data):
    return Table.read(data / TABLES[name][0], format="ascii.csv", converters={"*": str})


def open_set(name, data, work):
    """One set's records, with its published labels."""
    table, options = TABLES[name]
    return records_in(work / name, data / table, **options)


def mirabest_codes(records, data):
    table = table_of("MiraBest", data)
    codes = dict(zip(table["id"], table["code"], strict=True))
    return [codes[source] for source in records.index["id"]]


def relabelled(name, data, work):
    """One set's records, with labels that say only what its labellers decided."""
    records = open_set(name, data, work)
    if name == "MiraBest":
        codes = mirabest_codes(records, data)
        labels = [_MIRABEST_CODES.get(code) or _MIRABEST_FIRST_DIGITS[code[0]] for code in codes]
    else:
        labels = [_MEANINGS[name].get(label, label) for label in records.label_names]
    return records.with_labels(labels)


def learnable_sets(data, work):
    """The training and validation sources of each set that show no set's test galaxy.

    A galaxy that one set validates on is left out of the others' training parts.
    """
    first = {name: _validating_less(relabelled(name, data, work)) for name in FIRST_SETS}
    tests = [records["test"] for records in (*first.values(), open_set("LoTSS", data, work))]
    validations = [records["validation"] for records in first.values()]
    learnable = {}
    for name, records in first.items():
        is_tested = np.any([records.twins_of(test) for test in tests], axis=0)
        is_validated = np.any([records.twins_of(part) for part in validations], axis=0)
        is_training = records.index["split"] == "train"
        learnable[name] = records[~is_tested & ~(is_training & is_validated)]

    emu = _validating_less(relabelled("EMU", data, work))
    learnable["EMU"] = emu[np.isin(emu.index["id"], _emu_clear_of_test(data, work))]
    return learnable


def _validating_less(records):
    """Train on half of the validation part too, since the rest is enough for one temperature."""
    ra, splits = records.index["position"][:, 0], records.index["split"]
    is_odd = np.where(np.isnan(ra), records.index["digest"] % 2, np.floor(ra) % 2) == 1
    moved = np.where((splits == "validation") & is_odd, "train", splits)
    return dataclasses.replace(records, index=records.index | {"split": moved})


def _emu_clear_of_test(data, work):
    kept = work / "emu-clear-of-test.json"
    if not kept.exists():
        table = table_of("EMU", data)
        training, test = (table[table["split"] == split] for split in ("train", "test"))
        files = ([data / "emu" / file for file in part["file"]] for part in (training, test))
        is_clear = distances_to_test_galaxies(*files) > _CLEAR_OF_TEST_GALAXIES
        write(kept, json.dumps(training["id"][is_clear].tolist()))
    return json.loads(kept.read_bytes())
