import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table

import radgalkeras as rg
from tests.helpers import content, cutout_of, sources_of
from tests.sky_server import FAULTS, sky_image
from tfrecords_builder.catalogue import datasets
from tfrecords_builder.util import limits, web


@pytest.fixture
def download(server, tmp_path):
    def download(rows="a,150.1234567,20.7654321", survey="first", **options):
        (tmp_path / "t.csv").write_text(f"id,ra,dec\n{rows}\n")
        out = tmp_path / "out"
        return rg.build_records(
            tmp_path / "t.csv", out, survey=survey, field=20, overwrite=True, **options
        )

    return download


def test_skyview_is_asked_for_the_exact_position_once(server, download):
    records = download()
    (query,) = server.queries
    asked = SkyCoord(query["Position"], unit="deg", frame="fk5")
    assert asked.separation(SkyCoord(150.1234567, 20.7654321, unit="deg")).arcsec < 0.001
    assert query["survey"] == "VLA FIRST (1.4 GHz)"
    np.testing.assert_array_equal(
        records.images()[0, ..., 0], sky_image(150.1234567, 20.7654321, 30)
    )
    assert (records.manifest.survey, records.manifest.beam) == ("FIRST", [5.4, 5.4])
    download()
    assert len(server.queries) == 1


def test_the_recorded_skyview_form(server, download, real_data):
    server.form = (real_data / "replies" / "skyview" / "query_page.html").read_bytes()
    download(survey="SUMSS")
    assert server.queries[0].items() >= {"survey": "SUMSS 843 MHz", "projection": "Tan"}.items()


def test_any_survey_on_the_form_and_no_other(server, download):
    download(survey="gb6 4850mhz")
    assert server.queries[0]["survey"] == "GB6 (4850MHz)"
    with pytest.raises(rg.InputError, match="no survey 'FRIST'; choose FIRST"):
        download(survey="FRIST")


def test_hips2fits(server, download):
    assert download(survey="LoTSS").manifest.beam == [6, 6]
    query = server.queries[0]
    assert (query["hips"], query["ra"]) == ("astron.nl/P/lotss_dr2_high", "150.1234567")
    assert float(query["fov"]) * 3600 == pytest.approx(int(query["width"]) * 1.5)
    colour = download(survey="SDSS").manifest
    assert (colour.channels, colour.pixels, colour.pixel_scale) == (3, "png", 0.396)


def test_a_hips2fits_cutout_is_centred_on_its_source(server, download):
    def peak_at_reference_pixel(ra, dec, width):
        offsets = np.arange(1, width + 1) - width / 2
        return np.exp(-np.add.outer(offsets**2, offsets**2) / 8).astype(np.float32)

    server.sky = peak_at_reference_pixel
    (image,) = download(survey="LoTSS").images()
    assert image.shape == (30, 30, 1)
    np.testing.assert_array_equal(image, image[::-1, ::-1])


def test_hips2fits_images_can_be_matched_though_they_state_no_unit(server, download, tmp_path):
    assert download(survey="LoTSS", match_survey="NVSS").manifest.beam == [45, 45]
    (file,) = (tmp_path / "cache").rglob("*.fits")  # As a user's own download would be.
    assert "BUNIT" not in fits.getheader(file)
    assert cutout_of(file)[6:9] == ((6, 6), "LoTSS", "Jy/beam")


@pytest.mark.parametrize(("dec", "major"), [(-30, 90), (-39, 71.5)])
def test_the_beam_of_sumss_grows_towards_the_equator(server, download, dec, major):
    beam = download(f"a,150,{dec}", "SUMSS").manifest.beam
    assert beam == pytest.approx([major, 45], abs=0.01)


def test_a_download_is_closed_before_it_is_renamed(download, monkeypatch):
    """Windows refuses to rename a file that is open or mapped."""
    maps, replace = Path("/proc/self/maps"), os.replace
    if not maps.exists():
        pytest.skip("only Linux lists a process's mapped files")
    was_mapped = []

    def checked(source, target):
        was_mapped.append(str(source) in maps.read_text())
        replace(source, target)

    monkeypatch.setattr(os, "replace", checked)
    download()
    assert was_mapped and not any(was_mapped)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(server, download, fault):
    server.next_faults = [fault, None, fault]
    assert np.isfinite(download().images()).all()
    assert not server.next_faults and server.delivered.total() == 1


@pytest.mark.parametrize("survey", ["NVSS", "VLASS"])
def test_no_coverage_differs_from_failure(server, download, survey):
    download("a,150,20\nsouth,150,-60", survey)
    server.next_faults, server.queries = ["503"] * web.ATTEMPTS, []
    rows = "a,150,20\nsouth,150,-60\nunlucky,151,21"
    assert [entry["reason"] for entry in download(rows, survey).manifest.skipped] == [
        f"no {survey} coverage",
        "download failed, try again (HTTP 503 Service Unavailable)",
    ]
    assert len(server.queries) == web.ATTEMPTS
    assert len(download(rows, survey)) == 2


def test_a_service_that_is_down_stops_the_run(server, download):
    server.next_faults = ["503"] * 10_000
    with pytest.raises(rg.InputError, match=r"failed in a row \(HTTP 503"):
        download("\n".join(f"{n},{100 + n},20" for n in range(200)))
    assert len(server.queries) < 20 * web.ATTEMPTS


def test_an_endless_reply_is_refused(download, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 1000)
    with pytest.raises(rg.InputError, match="the limit is 1,000"):
        download()


def test_a_faulty_killed_run_ends_like_a_clean_one(server, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = tmp_path / "t.csv"
    positions = {"ra": rng.uniform(100, 200, 600), "dec": rng.uniform(-45, 60, 600)}
    Table(positions | {"label": ["FRI", "FRII"] * 300}).write(table)
    clean = rg.build_records(table, tmp_path / "clean", survey="FIRST", field=20)
    assert 0 < len(clean.manifest.skipped) < 60

    monkeypatch.setenv("RADGALKERAS_CACHE", str(tmp_path / "second cache"))
    server.delivered.clear()
    server.fault_share = 0.2
    code = """import sys, radgalkeras; from tfrecords_builder.util import web
web.TIMEOUT_SECONDS, web.FIRST_PAUSE_SECONDS = 0.5, 0.001
radgalkeras.build_records(*sys.argv[1:], survey="FIRST", field=20)"""
    command = [sys.executable, "-c", code, table, tmp_path / "faulty"]
    with subprocess.Popen(command, env=os.environ) as first_run:
        while len(server.delivered) < 300 and first_run.poll() is None:
            time.sleep(0.01)
        first_run.kill()
    assert 300 <= len(server.delivered) < 400
    subprocess.run(command, check=True)
    assert content(tmp_path / "faulty") == content(tmp_path / "clean")
    assert server.delivered.total() - len(clean) <= 8  # Those in flight at the kill.


def test_vizier_is_not_cut_at_50_rows(server):
    table = Table({"_RAJ2000": np.linspace(1, 20, 70), "_DEJ2000": np.zeros(70)})
    server.tables = {"J/A+A/1/2": {"table1": table}, "J/A+A/3/4": {"a": table, "b": table}}
    server.next_faults = ["html", "503"]
    assert [source.ra for source in sources_of("J/A+A/1/2")] == pytest.approx(table["_RAJ2000"])
    with pytest.raises(rg.InputError, match=r"choose J/A\+A/3/4/a or J/A\+A/3/4/b"):
        sources_of("J/A+A/3/4")
    with pytest.raises(rg.InputError, match="VizieR has no catalogue"):
        sources_of("VIII/999")


def test_a_recorded_vizier_error(server, real_data):
    server.tables["VIII/1"] = (
        real_data / "replies" / "vizier" / "no_server_error.xml"
    ).read_bytes()
    with pytest.raises(rg.InputError, match="VizieR reports an error"):
        sources_of("VIII/1")


def test_tang2019_is_rebuilt_from_its_catalogues(server, real_data):
    config, fricat = (
        Table.read(real_data / "catalogues" / name)
        for name in ("CoNFIG_II_full_Table.csv", "FRICAT_Table1.csv")
    )
    server.tables = {
        datasets.CONFIG_ID: {"config": config},
        datasets.FRICAT_ID: {"tableb2": fricat[:14], "tableb1": fricat},
    }
    assert Counter(source.label for source in sources_of("tang2019")) == {"FRI": 269, "FRII": 390}


def test_frdeep_by_name(server, real_data, tmp_path):
    frdeep, root = real_data / "frdeep", f"/{datasets.FRDEEP_COMMIT}"
    server.files = {f"{root}/{path.name}": path for path in frdeep.glob("FRDEEPv2*")}
    server.files |= {
        f"{root}/2_Source_raw_fits_image/NVSS/{p.name}": p for p in frdeep.glob("NVSS/*")
    }
    server.next_faults = ["html", None, None, "cut"]
    named = rg.build_records("frdeep-nvss", tmp_path / "named")
    local = rg.build_records(frdeep / "nvss.csv", tmp_path / "local")
    assert named.manifest.counts == local.manifest.counts
    assert set(named["test"].index["digest"]) == set(local["test"].index["digest"])
