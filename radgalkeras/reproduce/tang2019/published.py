"""The figures that Tang, Scaife & Leahy (2019) published."""

from tfrecords_builder.records.example import PixelFormat

SURVEYS = ("NVSS", "FIRST")
METHODS = ("Xavier", "0", "A", "B")
FORMATS: tuple[PixelFormat, ...] = ("png", "jpeg", "float")
GROUPS = ("CoNFIG FR I", "CoNFIG FR II", "FRICAT")

# Keys are the survey last trained on, and the survey tested on.
# Table 3, for FR I and FR II. The paper's "Precision" is recall, and its "Recall" is precision.
PER_CLASS = {
    ("NVSS", "NVSS"): {"precision": (0.67, 0.87), "recall": (0.92, 0.54), "f1": (0.77, 0.67)},
    ("NVSS", "FIRST"): {"precision": (0.74, 0.70), "recall": (0.67, 0.77), "f1": (0.70, 0.73)},
    ("FIRST", "NVSS"): {"precision": (0.49, 0.40), "recall": (0.92, 0.05), "f1": (0.64, 0.09)},
    ("FIRST", "FIRST"): {"precision": (0.85, 0.94), "recall": (0.95, 0.83), "f1": (0.90, 0.88)},
}
# Tables 4, 5 and 6, by method.
BY_METHOD: dict[tuple[str, str], dict[tuple[str, str], tuple[float, ...]]] = {
    ("png", "accuracy"): {
        ("NVSS", "NVSS"): (73.0, 73.0, 69.8, 71.6),
        ("NVSS", "FIRST"): (71.9, 78.4, 81.1, 78.3),
        ("FIRST", "NVSS"): (48.5, 50.3, 46.9, 46.2),
        ("FIRST", "FIRST"): (89.1, 87.4, 84.6, 83.8),
    },
    ("png", "auc"): {
        ("NVSS", "NVSS"): (80, 81, 80, 81),
        ("NVSS", "FIRST"): (78, 86, 88, 83),
        ("FIRST", "NVSS"): (54, 59, 57, 53),
        ("FIRST", "FIRST"): (94, 94, 93, 92),
    },
    ("jpeg", "accuracy"): {
        ("NVSS", "NVSS"): (82.1, 83.9, 81.8, 82.6),
        ("NVSS", "FIRST"): (65.5, 73.7, 65.9, 66.0),
        ("FIRST", "NVSS"): (57.8, 57.7, 56.6, 57.2),
        ("FIRST", "FIRST"): (90.1, 89.7, 87.6, 87.2),
    },
}
# Table 7, in bits, by group.
ENTROPY = {
    ("float", "NVSS"): (0.32, 0.28, 0.28),
    ("png", "NVSS"): (0.18, 0.15, 0.20),
    ("jpeg", "NVSS"): (0.22, 0.19, 0.28),
    ("float", "FIRST"): (0.25, 0.14, 0.09),
    ("png", "FIRST"): (0.15, 0.06, 0.07),
    ("jpeg", "FIRST"): (0.19, 0.07, 0.19),
}
# Figure 13: the shortest and longest baseline in metres, and the frequency in GHz.
BASELINES = {
    "NVSS": (35, 1_000, 1.4),
    "FIRST": (210, 11_000, 1.4),
    "ASKAP (EMU)": (37, 6_000, 1.3),
    "MeerKAT": (29, 7_000, 1.4),
    "SKA1-MID": (29, 150_000, 1.4),
}
