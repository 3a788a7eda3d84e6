"""Runs an export through the C library: c_session.py LIBRARY EXPORT IN.npy FEED FETCH."""

import ctypes as c
import sys

import numpy as np


class Port(c.Structure):
    _fields_ = (("operation", c.c_void_p), ("index", c.c_int))


def main(library, export, array, feed, fetch):
    tensorflow = c.CDLL(library)

    def call(name, *arguments, gives=c.c_void_p):
        function = getattr(tensorflow, f"TF_{name}")
        function.restype = gives
        result = function(*arguments)
        return c.c_void_p(result) if gives is c.c_void_p else result

    def port(name):
        operation, index = name.split(":")
        return c.byref(Port(call("GraphOperationByName", graph, operation.encode()), int(index)))

    def check():
        assert not call("GetCode", status, gives=c.c_int), call("Message", status, gives=c.c_char_p)

    status, graph, tags = call("NewStatus"), call("NewGraph"), (c.c_char_p * 1)(b"serve")
    loading = call("NewSessionOptions"), None, export.encode(), tags, 1, graph, None, status
    session = call("LoadSessionFromSavedModel", *loading)
    check()
    images, answer = np.load(array), c.c_void_p()
    shape = (c.c_int64 * images.ndim)(*images.shape)
    tensor = call("AllocateTensor", 1, shape, images.ndim, c.c_size_t(images.nbytes))
    c.memmove(call("TensorData", tensor), images.tobytes(), images.nbytes)
    ports = port(feed), c.byref(tensor), 1, port(fetch), c.byref(answer), 1
    call("SessionRun", session, None, *ports, None, 0, None, status)
    check()
    content = c.string_at(
        call("TensorData", answer), call("TensorByteSize", answer, gives=c.c_size_t)
    )
    print(call("Version", gives=c.c_char_p).decode(), *np.frombuffer(content, np.float32))


if __name__ == "__main__":
    main(*sys.argv[1:])
