"""TFRecord files of `tf.train.Example`, without the seconds that importing TensorFlow takes."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import google_crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

# The field numbers of tensorflow/core/example/{example,feature}.proto.
_SCHEMA = """
name: "example.proto" syntax: "proto3"
message_type { name: "Bytes" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "Floats" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT } }
message_type { name: "Ints" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64 } }
message_type { name: "Feature"
  field { name: "bytes" number: 1 type_name: "Bytes" }
  field { name: "floats" number: 2 type_name: "Floats" }
  field { name: "ints" number: 3 type_name: "Ints" } }
message_type { name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: "Feature" } }
message_type { name: "Features"
  field { name: "feature" number: 1 label: LABEL_REPEATED type_name: "Entry" } }
message_type { name: "Example" field { name: "features" number: 1 type_name: "Features" } }
"""  # noqa: E501
_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
_Example = message_factory.GetMessageClass(_pool.FindMessageTypeByName("Example"))
_LISTS = {bytes: "bytes", float: "floats", int: "ints"}


class DamagedRecord(ValueError):
    pass


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def encode_record(features: Mapping[str, Sequence[Any]]) -> bytes:
    """One framed record, from lists of `bytes`, `float` or `int`."""
    example = _Example()
    for name, values in features.items():
        feature = example.features.feature.add(key=name).value
        getattr(feature, _LISTS[type(values[0])]).value.extend(values)
    data = example.SerializeToString()
    length = struct.pack("<Q", len(data))
    return b"".join((length, _checksum(length), data, _checksum(data)))


def read_record(file: BinaryIO) -> dict[str, list[Any]]:
    """The features of the record at the file's position, once its checksums have passed."""
    length = file.read(8)
    if len(length) < 8 or file.read(4) != _checksum(length):
        raise DamagedRecord
    data = file.read(struct.unpack("<Q", length)[0])
    if file.read(4) != _checksum(data):
        raise DamagedRecord
    entries = _Example.FromString(data).features.feature
    return {entry.key: list(entry.value.ListFields()[0][1].value) for entry in entries}
