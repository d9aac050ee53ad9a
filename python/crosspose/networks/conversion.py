"""Rewrites SFace's ONNX graph as a LiteRT file with int8 weights.

The graph is one chain: convolutions, each with batch normalisation and PReLU, then a dense layer.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated

from crosspose._arrays import Array

schema: Any = schema_py_generated  # its annotations allow None for every list
_SIDE = 112
_MAPPED_LAYER = 18  # landmarks are found best here: earlier layers know less, and later ones blur
_OPERATOR = schema.BuiltinOperator
_TYPES = {"float32": "FLOAT32", "int32": "INT32", "int8": "INT8"}


@dataclass
class _Layer:
    """``weights`` are (outputs, rows, columns, inputs). A dense layer has no ``slopes``."""

    weights: Array
    bias: Array
    stride: int = 1
    depthwise: bool = False
    slopes: Array | None = None


def to_litert(content: bytes) -> bytes:
    """It takes ``(1, 112, 112, 3)`` RGB levels, less 127.5 and over 128.

    It gives the vector, and one layer's 14 x 14 x 512 feature map.
    """
    graph, side, outputs = _Graph(), _SIDE, []
    source = flow = graph.tensor((1, side, side, 3))
    for layer in _layers(onnx.load_from_string(content).graph):
        if layer.slopes is None:
            flow = _dense(graph, flow, layer)
        else:
            flow = _convolution(graph, flow, layer, side)
            side //= layer.stride
        outputs.append(flow)
    return graph.file(source, [flow, outputs[_MAPPED_LAYER]])


def _layers(graph: onnx.GraphProto) -> list[_Layer]:
    """With each batch normalisation folded into the layer beside it."""
    layers: list[_Layer] = []
    before: tuple[Array, Array] | None = None  # the normalisation ahead of the dense layer
    for kind, arrays, settings in _operations(graph):
        if kind == "Conv":
            weights, stride = arrays[0].transpose(0, 2, 3, 1), settings["strides"][0]
            layers.append(_Layer(weights, np.zeros(len(weights)), stride, settings["group"] > 1))
        elif kind == "PRelu":
            layers[-1].slopes = arrays[0].ravel()
        elif kind == "BatchNormalization":
            gamma, beta, mean, variance = arrays
            gain = gamma / np.sqrt(variance + settings["epsilon"])
            if (last := layers[-1]).slopes is None:
                last.weights = last.weights * gain[:, None, None, None]
                last.bias = (last.bias - mean) * gain + beta
            else:
                before = gain, beta - mean * gain
        elif kind == "Gemm" and before:
            gain, shift = before
            weights = arrays[0].reshape(len(arrays[0]), len(gain), 1, -1).transpose(0, 2, 3, 1)
            layers.append(_Layer(weights * gain, arrays[1] + (weights * shift).sum((1, 2, 3))))
    return layers


def _operations(graph: onnx.GraphProto) -> Iterator[tuple[str, list[Array], Mapping[str, Any]]]:
    """Each with its constant inputs, whose block quantisation is undone."""
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        arrays = [constants[name] for name in node.input if name in constants]
        settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "DequantizeLinear":
            scales, zeros = (a.repeat(settings["block_size"], settings["axis"]) for a in arrays[1:])
            constants[node.output[0]] = (arrays[0].astype(np.float32) - zeros) * scales
        elif node.op_type == "Reshape":
            constants[node.output[0]] = arrays[0].reshape(arrays[1])
        else:
            yield node.op_type, arrays, settings


def _convolution(graph: "_Graph", flow: int, layer: _Layer, side: int) -> int:
    outputs, size, _, inputs = layer.weights.shape
    options = schema.DepthwiseConv2DOptionsT() if layer.depthwise else schema.Conv2DOptionsT()
    options.strideH = options.strideW = layer.stride
    options.padding = schema.Padding.SAME
    if layer.stride > 1:  # SAME would pad the bottom and right, where ONNX pads the top and left
        margins = graph.constant(np.array([[0, 0], [1, 0], [1, 0], [0, 0]], np.int32))
        shape = 1, side + 1, side + 1, outputs if layer.depthwise else inputs
        flow = graph.apply(_OPERATOR.PAD, [flow, margins], shape)
        options.padding = schema.Padding.VALID
    if layer.depthwise:
        operator, options.depthMultiplier = _OPERATOR.DEPTHWISE_CONV_2D, 1
        weights = graph.constant(layer.weights.transpose(3, 1, 2, 0))
    else:
        operator = _OPERATOR.CONV_2D
        weights = graph.quantized(layer.weights) if size == 1 else graph.constant(layer.weights)
    shape = 1, side // layer.stride, side // layer.stride, outputs
    flow = graph.apply(operator, [flow, weights, graph.constant(layer.bias)], shape, options)
    slopes = graph.constant(np.reshape(layer.slopes, (1, 1, -1)))  # type: ignore[arg-type]
    return graph.apply(_OPERATOR.PRELU, [flow, slopes], shape)


def _dense(graph: "_Graph", flow: int, layer: _Layer) -> int:
    weights = layer.weights.reshape(len(layer.weights), -1)
    flat = 1, weights.shape[1]
    flow = graph.apply(_OPERATOR.RESHAPE, [flow, graph.constant(np.array(flat, np.int32))], flat)
    inputs = [flow, graph.quantized(weights), graph.constant(layer.bias)]
    options = schema.FullyConnectedOptionsT()
    return graph.apply(_OPERATOR.FULLY_CONNECTED, inputs, (1, len(weights)), options)


class _Graph:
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

    def quantized(self, weights: Array) -> int:
        """As int8 with a scale for each output. XNNPACK then quantises activations as it runs."""
        rows = weights.reshape(len(weights), -1)
        scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127
        levels = np.rint(rows / scales[:, None]).astype(np.int8)
        number, scheme = (
            self.constant(levels.reshape(weights.shape)),
            schema.QuantizationParametersT(),
        )
        scheme.scale, scheme.zeroPoint = scales.tolist(), [0] * len(scales)
        self._graph.tensors[number].quantization = scheme
        return number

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
        builder = flatbuffers.Builder(1 << 24)
        builder.Finish(self._model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
