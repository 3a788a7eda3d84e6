"""Loads an export as TF Serving does: into a session, with no Python objects."""

from contextlib import closing, contextmanager

import numpy as np
import tensorflow.compat.v1 as tf


@contextmanager
def served(folder):
    """Yield the function that answers one request, given its signature and inputs."""
    with closing(tf.Session(graph=tf.Graph())) as session:
        with session.graph.as_default():
            graph = tf.saved_model.load(session, ["serve"], str(folder))
        assert not any(
            "Xla" in f.attr or "_XlaMustCompile" in f.attr for f in graph.graph_def.library.function
        )

        def ask(name, **inputs):
            signature = graph.signature_def[name]
            assert inputs.keys() == signature.inputs.keys()
            feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
            reply = session.run({key: out.name for key, out in signature.outputs.items()}, feeds)
            return reply | {
                key: [text.decode() for text in reply[key]] for key in ("class", "flag")
            }

        yield ask


def assert_agree(replies, expected, tolerance=1e-4):
    """`expected` is the table from `predict`."""
    found = {key: [row for reply in replies for row in reply[key]] for key in replies[0]}
    assert found["class"] == expected["class"].tolist()
    assert found["flag"] == [flag.split(".fits: ")[-1] for flag in expected["flag"]]
    columns = np.ma.stack(
        [expected[name] for name in expected.colnames if name.startswith("p_")], 1
    )
    is_read = ~np.ma.getmaskarray(columns)[:, 0]
    np.testing.assert_allclose(
        np.array(found["probabilities"])[is_read], columns[is_read], atol=tolerance
    )
