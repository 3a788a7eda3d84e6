"""Reading a review page, and working it as a labeller does."""

import csv
import json
import re

from astropy.table import Table


def content_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.html)[1])


def without_labels(table, folder, count, **columns):
    """The first sources of a simulated table, unlabelled, in a new table that is in `folder`."""
    rows = Table.read(table)[:count]["id", "ra", "dec", "file"]
    rows["file"] = [str(table.parent / name) for name in rows["file"]]
    rows.update(columns)
    with (folder / "sources.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows.colnames, *rows.iterrows()])
    return folder / "sources.csv"


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(tab, key, text):
    """Type into the field that `key` opens."""
    tab.keyboard.press(key)
    tab.keyboard.insert_text(text)
    tab.keyboard.press("Enter")


def save(tab, path):
    with tab.expect_download() as download:
        tab.keyboard.press("Control+s")
    download.value.save_as(path)
    return path


def badges(tab):
    return tab.locator(".tile .badge").all_text_contents()
