"""Reads the operations of an ONNX file."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx

from crosspose._arrays import Array


class Operation(NamedTuple):
    """``sources`` and ``result`` name tensors. ``arrays`` are its constant inputs."""

    kind: str
    arrays: list[Array]
    settings: Mapping[str, Any]
    sources: list[str]
    result: str


def operations(content: bytes) -> Iterator[Operation]:
    """In order, with the constants' block quantisation undone."""
    graph = onnx.load_from_string(content).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        arrays = [constants[name] for name in node.input if name in constants]
        sources = [name for name in node.input if name not in constants]
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "DequantizeLinear":
            size, axis = settings["block_size"], min(settings["axis"], arrays[0].ndim - 1)
            scales, zeros = (array.repeat(size, axis) for array in arrays[1:])
            constants[node.output[0]] = (arrays[0].astype(np.float32) - zeros) * scales
        elif node.op_type == "Reshape" and not sources:
            constants[node.output[0]] = arrays[0].reshape(arrays[1])
        else:
            yield Operation(node.op_type, arrays, settings, sources, node.output[0])
