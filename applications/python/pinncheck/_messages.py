"""The messages of `pinncheck serve`, on the descriptors of two pipes. The manual's serve.md describes them.

Python's buffered files hold a lock while they wait, which a forked process would inherit for ever. So none is used.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_NUMBER = np.dtype("<f8")
_PIPE_CAPACITY = 65536


@dataclass
class Message:
    header: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)


def encode(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    shapes = {name: array.shape for name, array in arrays.items()}
    line = json.dumps({**header, "arrays": shapes}, allow_nan=False, ensure_ascii=False) + "\n"
    return b"".join([line.encode(), *(np.asarray(array, _NUMBER).tobytes() for array in arrays.values())])


def write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def read_all(descriptor: int) -> Iterator[Message]:
    """Raises EOFError at the end of the stream, and ValueError for what is no message."""
    buffer = bytearray()

    def read_more() -> None:
        data = os.read(descriptor, _PIPE_CAPACITY)
        if not data:
            raise EOFError
        buffer.extend(data)

    def take(size: int) -> bytearray:
        while len(buffer) < size:
            read_more()
        taken = buffer[:size]
        del buffer[:size]
        return taken

    while True:
        searched = 0
        while (end := buffer.find(b"\n", searched)) < 0:
            searched = len(buffer)
            read_more()
        message = Message(dict(json.loads(take(end + 1))))
        for name, shape in message.header.pop("arrays", {}).items():
            message.arrays[name] = np.frombuffer(take(_NUMBER.itemsize * math.prod(shape)), _NUMBER).reshape(shape)
        yield message
