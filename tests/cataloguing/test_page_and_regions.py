"""What goes beside the table, as other programs read it."""

import shutil

import pytest
from astropy.coordinates import SkyCoord
from playwright.sync_api import sync_playwright
from regions import PixCoord, Regions

import radgalkeras as rg
from tests.cataloguing.conftest import DOUBLES, PIXEL, POINTS, SIDE, at
from tests.cataloguing.test_catalogue import WCS_OF_SKY, write_picture


def test_regions_outline_each_island_on_the_sky(mosaic, galaxies):
    regions = Regions.read(mosaic.with_name("galaxies.csv.reg"), format="ds9")
    assert len(regions) == 2 * len(DOUBLES) + len(POINTS)
    for x, y in POINTS:
        row = at(galaxies, x, y)
        position = SkyCoord(row["ra"], row["dec"], unit="deg")
        (region,) = (each for each in regions if each.contains(position, WCS_OF_SKY))
        assert region.meta["text"].startswith(row["id"])


def test_each_picture_has_its_own_regions_with_ds9s_rows(sky, model, tmp_path):
    pictures = [write_picture(tmp_path / name, sky) for name in ("a.png", "b}.png")]
    rg.catalogue(pictures, tmp_path / "out.csv", model=model, pixel_scale=PIXEL, beam=3 * PIXEL)
    for name in ("a.reg", "b}.reg"):
        regions = Regions.read(tmp_path / "out.csv.regions" / name, format="ds9")
        for x, y in POINTS:
            (region,) = (each for each in regions if each.contains(PixCoord(x, SIDE - 1 - y)))
            assert region.vertices.x.mean() == pytest.approx(x, abs=0.1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_page_outlines_the_mosaic_and_keeps_names_as_text(sky, model, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    picture = write_picture(tmp_path / f"{name}.png", sky)
    table = rg.catalogue(picture, tmp_path / "a.csv", model=model, pixel_scale=1, beam=3)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((tmp_path / "a.csv.html").as_uri())
        assert page.inner_text("h3") == picture.name and page.locator("img").count() == 0
        assert page.locator(".map path").count() == page.locator("figure").count() == len(table)
        assert "FRII\t2\t" in page.inner_text("#counts")

        page.fill("input[type=range]", "3")
        whole = page.locator(".map svg").bounding_box()
        assert whole["width"] == pytest.approx(
            3 * page.locator(".map").bounding_box()["width"], 0.05
        )
        x, y = POINTS[1]
        outline = page.locator(".map path", has_text=f"_x{x}y{y}").bounding_box()
        across = (outline["x"] + outline["width"] / 2 - whole["x"]) / whole["width"]
        down = (outline["y"] + outline["height"] / 2 - whole["y"]) / whole["height"]
        assert (SIDE * across - 0.5, SIDE * down - 0.5) == pytest.approx((x, y), abs=0.3)
