"""The routes to a new survey in docs/transfer.md: `python -m benchmarks.radio.adapting`.

EMU stands for the new survey, and the parent has met only FIRST. No test source is read.
"""

import numpy as np

import radgalkeras as rg
from benchmarks.accuracy import experiment, trained
from benchmarks.radio import sets
from benchmarks.radio.sample import RECIPE, training_sample
from benchmarks.radio.scores import keep_their_class
from radgalkeras.datasets.partial_labels import allowed_classes

_PARENT_STEPS, _LABELS, _SCORED = 3000, 100, 1000


def describe(classifier, records):
    allowed = allowed_classes(records.classes, sets.CLASSES)[records.labels]
    probabilities = classifier.predict(records)
    right = allowed[np.arange(len(records)), probabilities.argmax(axis=1)]
    fri, frii, bent = probabilities.T[:3]
    says_first, names = fri + bent > frii, np.array(records.label_names)
    recalls = says_first[names == sets.FRI_OR_BENT].mean(), 1 - says_first[names == "FRII"].mean()
    return f"accuracy {right.mean():.3f}, two-way {np.mean(recalls):.3f}"


@experiment
def main(data, seeds, work):
    """Score each route on EMU training sources whose labels and images it has not met."""
    parts = training_sample(data, work)
    _, once = np.unique(parts["EMU"].index["id"], return_index=True)
    emu = parts["EMU"][np.sort(once)]
    first = {name: part for name, part in parts.items() if "EMU" not in name}
    samples = {
        "FIRST alone": [part for name, part in first.items() if "copies" not in name],
        "FIRST and its copies": list(first.values()),
    }
    scored, rest = emu[:_SCORED], emu[_SCORED:]
    for name, sample in samples.items():
        parent = trained(work, name, 0, sample, recipe=RECIPE, steps=_PARENT_STEPS)
        held_out = (parts[f"{each} validation"] for each in sets.FIRST_SETS)
        kept = np.concatenate([keep_their_class(parent, records) for records in held_out])
        print(f"{name}: {describe(parent, scored)}", flush=True)
        print(f"{name}: {kept.mean():.3f} of {len(kept)} keep their class in a wider beam")

    default = rg.RECIPES["default"]
    routes = {
        "from nothing": {"steps": 1000},
        "from the parent, full rate": {"parent": parent, "recipe": default, "steps": 1000},
        "from the parent": {"parent": parent},
        "from the parent, with DTA": {"parent": parent, "unlabelled": rest, "steps": 300},
    }
    for seed in seeds:
        labelled = rest[np.random.default_rng(seed).choice(len(rest), _LABELS, replace=False)]
        for name, options in routes.items():
            child = rg.train(labelled, seed=seed, **options)
            print(f"{_LABELS} labels, seed {seed}, {name}: {describe(child, scored)}", flush=True)


if __name__ == "__main__":
    main()
