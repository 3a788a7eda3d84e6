"""Each export is loaded as TF Serving loads it: into a session, with no Python objects."""

import json

import numpy as np
import pytest
from PIL import Image

import radgalkeras as rg
from tests.helpers import galaxy, python, write_fits

SESSION = """
import json, sys, numpy as np, tensorflow.compat.v1 as tf
with tf.Session(graph=tf.Graph()) as session:
    graph = tf.saved_model.load(session, ["serve"], sys.argv[1])
    assert "Xla" not in str(graph.graph_def.library)
    for name in sys.argv[2:]:
        is_array = name.endswith("npy")
        signature = graph.signature_def["serving_default" if is_array else "serve_encoded"]
        feed = signature.inputs["image" if is_array else "image_bytes"].name
        fetches = {key: tensor.name for key, tensor in signature.outputs.items()}
        request = np.load(name) if is_array else [open(name, "rb").read()]
        found = {key: it.tolist() for key, it in session.run(fetches, {feed: request}).items()}
        print(json.dumps(found, default=bytes.decode))
"""


@pytest.mark.parametrize("pixels", ["float", "png"])
def test_the_export_agrees_with_predict(classifier, table, tmp_path, pixels):
    if pixels == "png":
        classifier = rg.train(rg.build_records(table, tmp_path / "r", pixels="png"), steps=30)
    hard = {"size": 25, "signal_to_noise": 10}
    zero_filled = np.where(np.arange(150) < 50, 0, galaxy(**hard))
    holed = np.where(np.arange(150) < 90, np.nan, galaxy())
    batches = [
        np.stack([galaxy("FRI", **hard), zero_filled, holed, holed * np.nan, galaxy() - 1]),
        galaxy(side=301, **hard)[None, :, 20:-20],
        galaxy(side=33, **hard)[None, ..., None],
    ]
    requests, files = [], []
    for number, batch in enumerate(batches):
        np.save(tmp_path / f"{number}.npy", batch.astype(np.float32))
        requests.append(tmp_path / f"{number}.npy")
        files += [
            write_fits(tmp_path / f"{number}-{n}.fits", image.squeeze())
            for n, image in enumerate(batch)
        ]
    levels = (galaxy(side=101, **hard) * 1e5).clip(0, 255).astype(np.uint8)
    pictures = {
        "a.png": levels,
        "b.jpg": levels,
        "colour.png": np.dstack([levels, levels, levels // 2]),
    }
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / name)
        requests.append(tmp_path / name)
        files.append(tmp_path / name)

    folder = rg.export(classifier, tmp_path / "served")
    replies = [json.loads(line) for line in python(SESSION, folder, *requests).splitlines()]
    served = {key: [row for reply in replies for row in reply[key]] for key in replies[0]}
    expected = rg.predict(classifier, files)
    assert served["class"] == expected["class"].tolist()
    assert served["flag"] == [flag.split(".fits: ")[-1] for flag in expected["flag"]]
    assert len(set(served["flag"])) == 5
    judged = expected["flag"] == ""
    np.testing.assert_allclose(
        np.array(served["probabilities"])[judged, 0], expected["p_FRI"][judged], atol=1e-5
    )


def test_each_export_is_a_new_version(classifier, tmp_path):
    (tmp_path / "7").mkdir()
    assert rg.export(classifier, tmp_path) == tmp_path / "8"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["7", "8"]
