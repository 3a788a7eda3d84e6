"""The scores of a five-class model on each set's test part."""

import numpy as np

import radgalkeras as rg
from benchmarks.radio import observing, sample, sets
from radgalkeras.checks.class_kinds import needs_structure
from radgalkeras.evaluation.metrics import share_of
from tfrecords_builder.records.reader import join_records

_SMOOTHING, _FEWEST_NEW_BEAMS = 10 / 5.4, 6


def test_parts(data, work):
    """The test sources, with their published labels. FIRST is FR-DEEP and confident MiraBest."""
    tests = {name: sets.open_set(name, data, work)["test"] for name in sets.TABLES}
    mirabest = tests.pop("MiraBest")
    kinds = np.array([code[:2] for code in sets.mirabest_codes(mirabest, data)])
    confident, uncertain = (
        mirabest[np.isin(kinds, wanted)] for wanted in (("10", "20"), ("11", "21"))
    )
    tests["FIRST"] = join_records([tests.pop("FR-DEEP"), confident.with_labels({})])
    return tests | {"uncertain MiraBest": uncertain.with_labels({})}


def score_model(classifier, tests):
    """Each score's name, with its value and its 95% interval if it has one."""
    reports = {name: rg.evaluate(classifier, records) for name, records in tests.items()}
    if seen := {
        name: each["already_seen"] for name, each in reports.items() if each["already_seen"]
    }:
        print(f"Left out, as the model may have seen them: {seen}")
    four = reports["first_four"]
    scores = {"first_four, accuracy": (four["accuracy"], four["intervals"]["accuracy"])}
    for name in ("FIRST", "EMU", "LoTSS", "uncertain MiraBest"):
        two_way = reports[name]["two_way"]
        scores[f"{name}, two-way"] = two_way["score"], two_way["interval"]

    has_jets = np.array(
        [bool(c and needs_structure(c)) for c in classifier.judge(tests["EMU"]).classes]
    )
    is_r = np.array(tests["EMU"].label_names) == "R"
    shares = {
        "EMU, FR sources given an FR or bent class": has_jets[~is_r],
        "EMU, R sources given none": ~has_jets[is_r],
        'Class unchanged at a 10" beam': keep_their_class(classifier, tests["FIRST"]),
    }
    for name, holds in shares.items():
        share = share_of(holds)
        scores[f"{name} ({share['n']})"] = share["share"], share["interval"]
    for name, report in reports.items():
        scores[f"{name}, calibration error"] = report["calibration"]["error"], None
    return scores


def keep_their_class(classifier, records):
    """For each large FIRST source, whether it has the same class in a wider beam."""
    rng, least = np.random.default_rng(0), _FEWEST_NEW_BEAMS * _SMOOTHING * observing.BEAM
    images = sample.linear_images("FIRST", records)
    large = [image for image in images if sample.size_and_middle(image)[0] > least]
    blurred = [observing.smoothed(rng, image, _SMOOTHING) for image in large]
    before, after = (
        classifier.classify(group, pixel_scale=1.0, beam=observing.BEAM).classes
        for group in (large, blurred)
    )
    return np.array(before) == after
