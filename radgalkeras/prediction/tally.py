"""The counts that sum up a table of answers."""

import dataclasses
import re
from collections import Counter

from astropy.table import Table

from radgalkeras.flags import SEPARATOR


@dataclasses.dataclass
class Tally:
    """How many sources have each of the `classes` ("" for none), and each of the `flags`."""

    classes: Counter[str] = dataclasses.field(default_factory=Counter)
    flags: Counter[str] = dataclasses.field(default_factory=Counter)

    def add(self, table: Table) -> None:
        """Count the rows of a table of answers. A flag is counted without any file's name."""
        self.classes.update(name or "" for name in table["class"].tolist())
        for flag, count in Counter(filter(None, table["flag"].tolist())).items():
            reason = re.sub(r"^.*?\.(?:f\w+|png|jpe?g|gz): ", "", flag)
            reasons = reason.split(SEPARATOR) if reason == flag else [reason]
            self.flags.update(dict.fromkeys(reasons, count))
