import pytest

from tfrecords_builder.catalogue.vizier import is_vizier_id


@pytest.mark.parametrize(
    "name", ["J/other/PASA/38.58/galcut", "J/other/PASA/38.58", "J/A+A/598/A49", "VIII/92", "B/sn"]
)
def test_vizier_ids(name):
    assert is_vizier_id(name)


@pytest.mark.parametrize("name", ["B/table.csv", "V/images", "J/ApJ", "sample.fits"])
def test_a_mistyped_path_is_not_sent_to_vizier(name):
    assert not is_vizier_id(name)
