"""Classify a FITS cutout with TF Serving: `python serving_client.py rest|grpc HOST:PORT FILE`.

The cutout is centred on its source. The model is served under the name `galaxies`.
"""

import json
import sys

import grpc
import numpy as np
import requests
import tensorflow as tf
from astropy.io import fits
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

MODEL = "galaxies"


def read_inputs(path):
    """The inputs of `serve_scaled` for one image. Angles are arcseconds, and NaN if unknown."""
    pixels, header = fits.getdata(path, header=True)
    return {
        "image": pixels.squeeze()[None].astype(np.float32),
        "pixel_scale": np.float32([3600 * abs(header.get("CDELT2", np.nan))]),
        "beam": np.float32([[3600 * header.get(axis, np.nan) for axis in ("BMAJ", "BMIN")]]),
    }


def rest_body(inputs):
    # The server reads the bare NaN that `json` writes, though `requests` would refuse to send it.
    columns = {name: values.tolist() for name, values in inputs.items()}
    return json.dumps({"signature_name": "serve_scaled", "inputs": columns})


def grpc_request(inputs):
    request = predict_pb2.PredictRequest()
    request.model_spec.name, request.model_spec.signature_name = MODEL, "serve_scaled"
    for name, values in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
    return request


def ask_by_rest(address, inputs):
    url = f"http://{address}/v1/models/{MODEL}:predict"
    reply = requests.post(url, rest_body(inputs), timeout=30)
    reply.raise_for_status()
    return reply.json()["outputs"]


def ask_by_grpc(address, inputs):
    with grpc.insecure_channel(address) as channel:
        service = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        reply = service.Predict(grpc_request(inputs), timeout=30)
    return {name: tf.make_ndarray(values).tolist() for name, values in reply.outputs.items()}


if __name__ == "__main__":
    protocol, address, path = sys.argv[1:]
    print({"rest": ask_by_rest, "grpc": ask_by_grpc}[protocol](address, read_inputs(path)))
