import numpy as np
import pytest

from tests.builder.finding.skies import BEAM, SIGMA, blob, double, noise
from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.galaxies import Galaxy, find_galaxies, owner_map
from tfrecords_builder.finding.islands import find_islands
from tfrecords_builder.finding.measuring import measure
from tfrecords_builder.finding.noise_map import level_field
from tfrecords_builder.imaging.simulated_mosaic import SimulatedMosaic

ROUND = Beam(BEAM, BEAM)


def measured(field):
    galaxies = find_galaxies(field)
    is_taken = owner_map(field, galaxies) >= 0
    return measure(field, galaxies, is_taken)


def test_a_sloping_background_and_noise_are_mapped():
    ramp = np.linspace(0, 1, 640, dtype=np.float32)
    true_noise = np.tile(1e-4 * (1 + 2 * ramp), (640, 1))
    field = level_field(noise(640) * true_noise + 1e-3 * ramp[:, None], ROUND)
    inner = np.s_[100:-100, 100:-100]
    assert np.abs(field.noise / true_noise - 1)[inner].mean() < 0.06
    assert abs(field.heights[100:200].mean()) < 0.1 > abs(field.heights[-200:-100].mean())


@pytest.mark.parametrize("fill", [np.nan, 0, np.inf])
def test_blank_sky_is_not_taken_for_quiet_sky(fill):
    sky = noise(400) + blob(400, 60, 60, 20)
    sky[120:], sky[:, 120:] = fill, fill
    (found,) = measured(level_field(sky, ROUND))
    assert (found.x, found.y, found.noise) == pytest.approx((60, 60, 1), abs=0.3)


@pytest.mark.parametrize("floor", [-0.5, 0, 1])
def test_noise_above_a_pictures_black_level_is_not_emission(floor):
    sky = noise(400) + blob(400, 60, 60, 20)
    (found,) = measured(level_field(np.round(10 * (sky - floor)).clip(0), ROUND))
    assert (found.peak, found.noise) == pytest.approx((200, 10), rel=0.15)


def test_a_speckled_picture_whose_levels_are_not_linear_keeps_its_large_sources():
    sky = noise(400) + blob(400, 60, 60, 20, 15, 9)
    levels = np.round(255 * np.tanh(3 * (sky - 1.4))).clip(0)
    found = measured(level_field(levels, ROUND))
    largest = max(found, key=lambda each: each.flux)
    assert (largest.x, largest.y) == pytest.approx((60, 60), abs=3) and len(found) < 30


def test_a_sliver_of_sky_gives_nothing():
    sky = np.full((300, 300), np.nan, np.float32)
    sky[:3, :3] = noise(300)[:3, :3]
    assert measured(level_field(sky, ROUND)) == []


def test_pure_noise_gives_under_one_row_in_100_000_beams():
    rows = sum(len(find_galaxies(level_field(noise(1500, seed), ROUND))) for seed in range(3))
    assert rows < 3 * 1500**2 / ROUND.area / 100_000


def test_lobes_and_a_core_are_one_galaxy_and_a_neighbour_is_another():
    sky = noise(160) + double(160, 80, 80, 20) + blob(160, 80, 80, 15) + blob(160, 75, 115, 30)
    galaxy, neighbour = sorted(find_galaxies(Field(sky, 1.0, ROUND)), key=lambda g: -len(g.x))
    assert len(galaxy.peaks) == 3 and neighbour.peaks.tolist() == [[75, 115]]


def test_chance_neighbours_in_a_crowd_stay_apart_even_where_they_touch():
    mosaic = SimulatedMosaic(600, np.random.default_rng(0))
    mosaic.add_points(600)
    field = Field(mosaic.sky + mosaic.noise(), 1.0, ROUND)
    assert len(find_islands(field).passes) >= 10
    assert sum(len(galaxy.peaks) > 1 for galaxy in find_galaxies(field)) <= 3


def test_a_close_bright_double_is_one_galaxy():
    sky = noise(120) + blob(120, 57, 60, 4500, 4) + blob(120, 63, 60, 3000, 4)
    (galaxy,) = find_galaxies(Field(sky, 1.0, ROUND))
    assert len(galaxy.peaks) == 2


def test_the_sidelobes_of_a_bright_source_are_artefacts_and_a_far_source_is_not():
    sky = noise(400) + blob(400, 100, 100, 2000) + blob(400, 300, 300, 30)
    for turn in np.arange(6) * np.pi / 3:
        for radius, height in ((18, 30), (24, -30), (45, 15), (51, -15)):
            sky += blob(400, 100 + radius * np.cos(turn), 100 + radius * np.sin(turn), height)
    real = [g for g in find_galaxies(level_field(sky, ROUND)) if not g.is_artefact]
    assert sorted(galaxy.peaks.tolist() for galaxy in real) == [[[100, 100]], [[300, 300]]]


def test_a_point_on_a_neighbours_slope_has_an_error_that_allows_for_it():
    sky = noise(120) + blob(120, 60, 60, 60, 14, 14) + blob(120, 74, 60, 40)
    field = Field(sky, 1.0, ROUND)
    islands = find_islands(field)
    is_own = islands.numbers == islands.numbers[(islands.x == 74) & (islands.y == 60)]
    y, x = islands.y[is_own], islands.x[is_own]
    point = Galaxy(
        y, x, (y.min(), y.max(), x.min(), x.max()), np.array([[74, 60]]), False, False, 0
    )
    (found,) = measure(field, [point], field.is_emission)
    assert 3 < abs(found.flux - 40) < 2 * found.flux_error < found.flux


@pytest.mark.parametrize("smoothing", [0.7, 1.0])
def test_errors_of_points_cover_the_truth_as_often_as_they_claim(smoothing):
    sky = noise(1000, smoothing=smoothing * SIGMA)
    sky += np.tile(blob(50, 25.3, 24.6, 25), (20, 20))
    found = [each for each in measured(Field(sky, 1.0, ROUND)) if each.peak > 15]
    assert len(found) == 400
    flux = np.array([(each.flux - 25) / each.flux_error for each in found])
    x = np.array([(each.x % 50 - 25.3) / each.x_error for each in found])
    for misses in (flux, x):
        assert np.mean(np.abs(misses) < 1) == pytest.approx(0.68, abs=0.07)
        assert np.mean(np.abs(misses) < 2) == pytest.approx(0.95, abs=0.04)


def test_a_point_in_a_long_beam_is_still_a_point():
    sky = noise(100) + blob(100, 50, 50, 300, 8, 4, 0.6)
    (found,) = measured(Field(sky, 1.0, Beam(8, 4, 0.6)))
    assert found.is_point and found.flux == pytest.approx(300, abs=4)


def test_the_size_and_the_angles_of_a_bent_galaxy():
    sky = noise(160) + blob(160, 80, 80, 60)
    for turn in np.radians([30, 150]):
        sky += blob(160, 80 + 12 * np.cos(turn), 80 + 12 * np.sin(turn), 40, 20, 4, turn)
    (found,) = measured(Field(sky, 1.0, ROUND))
    assert np.degrees([found.angle, found.bend]) == pytest.approx([0, 60], abs=12)
    assert found.flux == pytest.approx(60 + 2 * 40 * 20 * 4 / BEAM**2, rel=0.05)


def test_marks_choose_the_galaxies():
    sky = noise(160) + double(160, 80, 40) + blob(160, 30, 120, 50)
    marks = np.array([(65, 40), (95, 40), (130, 130)])
    galaxies = find_galaxies(Field(sky, 1.0, ROUND), marks)
    assert sorted(len(galaxy.peaks) for galaxy in galaxies) == [1, 2]
    assert owner_map(Field(sky, 1.0, ROUND), galaxies)[120, 30] == -1


def test_a_simulated_mosaic_knows_what_it_holds():
    mosaic = SimulatedMosaic(300, np.random.default_rng(0))
    mosaic.add("disc", blob(41, 20, 20, 30, 9, 9), left=100, top=200)
    (row,) = mosaic.truth()
    assert (row["x"], row["y"], row["flux"]) == pytest.approx((120, 220, 270), rel=0.01)
    assert (row["x_min"], row["x_max"]) == (112, 128)
