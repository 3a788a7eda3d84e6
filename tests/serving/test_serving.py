import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import radgalkeras as rg
from radgalkeras.serving.export import WARM_UP
from tests.helpers import galaxy, point_source, write_fits
from tests.served import assert_agree, served

HARD = {"size": 30, "signal_to_noise": 15}
TESTS = Path(__file__).parent


@pytest.fixture(scope="module")
def exported(classifier, tmp_path_factory):
    base = tmp_path_factory.mktemp("served")
    (base / "7").mkdir()
    return rg.export(classifier, base)


@pytest.fixture(scope="module")
def ask(exported):
    with served(exported) as ask:
        yield ask


def test_each_export_is_a_new_version(exported):
    assert sorted(path.name for path in exported.parent.iterdir()) == ["7", "8"]


def test_pixels_of_any_size_get_the_answer_of_predict(classifier, ask, tmp_path):
    zero_filled = np.where(np.arange(150) < 60, 0, galaxy(**HARD))
    holed = np.where(np.arange(150) < 90, np.nan, galaxy())
    odd = [zero_filled, holed, holed * np.nan, galaxy() - 1, point_source(50), point_source(0)]
    batches = [
        np.stack([galaxy("FRI", **HARD), *odd]),
        galaxy(side=301, **HARD)[None, :, 20:-20],
        galaxy(side=33, **HARD)[None, ..., None],
    ]
    images = [image.squeeze() for batch in batches for image in batch]
    expected = rg.predict(
        classifier, [write_fits(tmp_path / f"{n}.fits", i) for n, i in enumerate(images)]
    )
    assert len(set(expected["flag"])) >= 6
    assert_agree([ask("serving_default", image=batch) for batch in batches], expected, 1e-5)


def test_pictures_get_the_answer_of_predict(classifier, ask, tmp_path):
    levels = (galaxy(side=101, **HARD) * 1e5).clip(0, 255).astype(np.uint8)
    pictures = {"a.png": levels, "b.jpg": levels, "c.png": np.dstack([levels, levels, levels // 2])}
    unclipped = np.interp(galaxy(**HARD), (-1e-3, 3e-3), (0, 255))
    pictures |= {"d.png": unclipped.astype(np.uint8), "e.png": (4 * unclipped).astype(np.uint16)}
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / name)
    files = [tmp_path / name for name in pictures]
    reply = ask("serve_encoded", image_bytes=[file.read_bytes() for file in files])
    assert_agree([reply], rg.predict(classifier, files), 1e-5)


def test_the_clients_requests_get_the_answer_of_predict(classifier, ask, tmp_path):
    client = runpy.run_path(str(TESTS.parents[1] / "examples" / "serving_client.py"))
    files = [
        write_fits(
            tmp_path / f"{scale}.fits",
            galaxy(side=side, **HARD),
            **{"CDELT1": -scale / 3600, "CDELT2": scale / 3600},
            **dict.fromkeys(("BMAJ", "BMIN"), 3 * scale / 3600),
        )
        for scale, side in ((1.4, 401), (1.8, 150), (2.4, 90), (9.0, 60))
    ]
    expected = rg.predict(classifier, files)
    assert [bool(name) for name in expected["class"]] == [True, True, True, False]
    inputs = list(map(client["read_inputs"], files))
    bodies = [json.loads(client["rest_body"](each)) for each in inputs]
    assert_agree([ask(body["signature_name"], **body["inputs"]) for body in bodies], expected)
    assert_agree([replay(ask, client["grpc_request"](each)) for each in inputs], expected)


def replay(ask, request):
    inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
    return ask(request.model_spec.signature_name, **inputs)


def test_the_warm_up_file_runs_every_signature(exported, ask):
    records = tf.data.TFRecordDataset(str(exported / WARM_UP)).as_numpy_iterator()
    requests = [PredictionLog.FromString(record).predict_log.request for record in records]
    assert len({request.model_spec.signature_name for request in requests}) == 3
    for request in requests:
        assert replay(ask, request)["probabilities"].sum() == pytest.approx(1)


def test_an_older_c_library_runs_the_export(classifier, exported, tmp_path):
    if not (library := os.environ.get("RADGALKERAS_LIBTENSORFLOW")):
        pytest.skip("RADGALKERAS_LIBTENSORFLOW does not name a libtensorflow.so")
    np.save(
        tmp_path / "in.npy",
        images := np.stack([galaxy(label, **HARD) for label in ("FRI", "FRII")]),
    )
    graph = SavedModel.FromString((exported / "saved_model.pb").read_bytes()).meta_graphs[0]
    signature = graph.signature_def["serving_default"]
    ports = signature.inputs["image"].name, signature.outputs["probabilities"].name
    command = [
        sys.executable,
        TESTS / "c_session.py",
        library,
        exported,
        tmp_path / "in.npy",
        *ports,
    ]
    own_libraries = os.environ | {"LD_LIBRARY_PATH": str(Path(library).parent)}
    version, *found = subprocess.check_output(command, text=True, env=own_libraries).split()
    assert version != tf.__version__
    expected = classifier.classify(images).probabilities
    np.testing.assert_allclose(np.float32(found), expected.ravel(), atol=1e-4)
