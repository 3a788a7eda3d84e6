"""The evaluation report, as a real browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from astropy.table import Table

import radgalkeras as rg

NAMES = [
    "<script>",
    "=1+1",
    "<script>document.title='ran'</script>",
    '"><img src=x onerror=alert(1)>',
]
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --dump-dom"""
PROBE = """<script>onload = () => { document.body.textContent = JSON.stringify({
  title: document.title,
  scripts: document.scripts.length,
  names: [...document.querySelectorAll("figcaption b")].map(name => name.innerText),
  widths: [...document.images].map(image => image.naturalWidth),
  overflow: document.documentElement.scrollWidth - innerWidth,
}) }</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_names_stay_text_and_every_picture_loads(classifier, tmp_path):
    table = rg.simulate_survey(tmp_path / "galaxies", len(NAMES), seed=1)
    rows = Table.read(table)
    rows.update({"id": NAMES, "split": ["test"] * len(NAMES)})
    rows.write(table, overwrite=True)
    records = rg.build_records(table, tmp_path / "records")
    rg.evaluate(classifier, records, tmp_path)
    page = tmp_path / "report.html"
    page.write_text(page.read_text("utf-8") + PROBE, "utf-8")

    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium's sandbox refuses root.
    command = ["chromium", *flags, page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", shown)[1]))
    assert (found["title"], found["scripts"]) == ("radgalkeras evaluation", 1)
    assert sorted(found["names"]) == sorted(NAMES)
    assert len(found["widths"]) == len(NAMES) + 3 and all(found["widths"])
    assert found["overflow"] <= 0
