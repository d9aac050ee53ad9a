"""Reads the operations of an ONNX file, and builds a LiteRT file of the same."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated

from crosspose._arrays import Array

schema: Any = schema_py_generated  # its annotations allow None for every list
OPERATOR = schema.BuiltinOperator
_TYPES = {"float32": "FLOAT32", "int32": "INT32"}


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


def options(kind: str, **values: object) -> object:
    made = getattr(schema, f"{kind}OptionsT")()
    for name, value in values.items():
        setattr(made, name, value)
    return made


class Graph:
    """A LiteRT model under construction. Tensors are known by their numbers."""

    def __init__(self) -> None:
        self._graph, self._model = schema.SubGraphT(), schema.ModelT()
        self._graph.tensors, self._graph.operators = [], []
        self._model.version, self._model.subgraphs = 3, [self._graph]
        self._model.buffers, self._model.operatorCodes = [schema.BufferT()], []

    def tensor(self, shape: Sequence[int], dtype: str = "float32") -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, _TYPES[dtype])
        tensor.name = f"tensor {len(self._graph.tensors)}"
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def constant(self, values: Array) -> int:
        values = np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else None)
        number, buffer = self.tensor(values.shape, values.dtype.name), schema.BufferT()
        buffer.data = values.reshape(-1).view(np.uint8)
        self._graph.tensors[number].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return number

    def shape(self, tensor: int) -> list[int]:
        return list(self._graph.tensors[tensor].shape)

    def convolution(
        self, flow: int, weights: Array, bias: Array, stride: int, *, relu: bool = False
    ) -> int:
        """``weights`` are (outputs, rows, columns, inputs). Too few inputs mean depthwise."""
        _, rows, cols, channels = self.shape(flow)
        settings = {"strideH": stride, "strideW": stride, "padding": schema.Padding.SAME}
        settings["fusedActivationFunction"] = schema.ActivationFunctionType.RELU if relu else 0
        if stride > 1:  # SAME would pad the bottom and right, where ONNX pads the top and left
            margins = self.constant(np.array([[0, 0], [1, 0], [1, 0], [0, 0]], np.int32))
            flow = self.apply(OPERATOR.PAD, [flow, margins], (1, rows + 1, cols + 1, channels))
            settings["padding"] = schema.Padding.VALID
        if weights.shape[3] < channels:
            operator, kernel = OPERATOR.DEPTHWISE_CONV_2D, self.constant(weights.swapaxes(0, 3))
            chosen = options("DepthwiseConv2D", depthMultiplier=1, **settings)
        else:
            operator, chosen = OPERATOR.CONV_2D, options("Conv2D", **settings)
            kernel = self.constant(weights)
        shape = 1, rows // stride, cols // stride, len(weights)
        return self.apply(operator, [flow, kernel, self.constant(bias)], shape, chosen)

    def apply(
        self, operator: int, inputs: list[int], shape: Sequence[int], options: object = None
    ) -> int:
        code, step = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = operator
        step.opcodeIndex = len(self._model.operatorCodes)
        step.inputs, step.outputs = inputs, [self.tensor(shape)]
        if options:
            name = type(options).__name__.removesuffix("T")
            step.builtinOptions, step.builtinOptionsType = (
                options,
                getattr(schema.BuiltinOptions, name),
            )
        self._model.operatorCodes.append(code)
        self._graph.operators.append(step)
        return step.outputs[0]

    def file(self, source: int, results: list[int]) -> bytes:
        self._graph.inputs, self._graph.outputs = [source], results
        builder = flatbuffers.Builder(1 << 20)
        builder.Finish(self._model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
