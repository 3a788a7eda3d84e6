import pytest
from astropy.table import Table
from PIL import Image, PngImagePlugin

from tests.helpers import sources_of


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def labels_and_splits(inputs):
    return {source.id: (source.label, source.split) for source in sources_of(inputs)}


@pytest.mark.parametrize(
    ("layout", "train", "test"),
    [
        ("{split}/{label}", "train", "test"),
        ("{label}/{split}", "Train", "Test"),
        ("{split}/{label}", "training_set", "test_set"),
        ("{split}/{label}/more", "seg_train", "seg_test"),
        ("{label}/{split}", "TrainingData", "testset"),
    ],
)
def test_the_users_split_is_kept(tmp_path, layout, train, test):
    expected = {"a": ("deV", "train"), "b": ("none", "train"), "c": ("deV", "test")}
    for name, (label, split) in expected.items():
        folder = layout.format(label=label, split={"train": train, "test": test}[split])
        touch(tmp_path, [f"{folder}/{name}.png"])
    assert labels_and_splits(tmp_path) == expected
    if layout.startswith("{split}"):
        assert labels_and_splits([tmp_path / train, tmp_path / test]) == expected
        assert labels_and_splits(tmp_path / test) == {"c": ("deV", "test")}


def test_a_class_or_a_lone_folder_is_no_split(tmp_path):
    touch(tmp_path, ["test/deV/a.png", "test/test_particle/b.png", "test/unlabelled/c.png"])
    expected = {"a": ("deV", ""), "b": ("test_particle", ""), "c": ("", "")}
    assert labels_and_splits(tmp_path / "test") == expected


def test_dev_beside_train_is_validation(tmp_path):
    touch(tmp_path, ["train/x/a.png", "dev/x/b.png"])
    assert labels_and_splits(tmp_path) == {"a": ("x", "train"), "b": ("x", "validation")}


def test_tables_named_after_splits(tmp_path):
    (tmp_path / "v2_train.csv").write_text("id,label,split\na,none,\nb,x,val\n")
    (tmp_path / "v2_test.csv").write_text("id,label\nc,x\n")
    expected = {"a": ("none", "train"), "b": ("x", "validation"), "c": ("x", "test")}
    assert labels_and_splits(sorted(tmp_path.iterdir())) == expected


def test_our_own_files_are_no_sources(tmp_path):
    ours = ["contact_sheet.png", "manifest.json", "index.npz", "arrays.npz", "m.curves.png"]
    touch(tmp_path, ["a.png", *(f"records/{name}" for name in ours)])
    Table({"id": ["a"], "class": ["FRI"]}).write(tmp_path / "result.fits")
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", "radgalkeras")
    Image.new("L", (9, 9)).save(tmp_path / "sheet.png", pnginfo=text)
    assert labels_and_splits(tmp_path) == {"a": ("", "")}


def test_pictures_of_any_format_are_sources(tmp_path):
    touch(tmp_path, ["x/a.tif", "x/b.TIFF", "x/c.webp", "x/d.bmp", "x/notes.txt"])
    Table({"ra": [30], "dec": [1]}).write(tmp_path / "x" / "list.fits.gz")
    assert list(labels_and_splits(tmp_path)) == ["a", "b", "c", "d"]
