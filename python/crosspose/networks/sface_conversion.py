"""Rewrites SFace's ONNX graph as a LiteRT file with int8 weights.

The graph is one chain: convolutions, each with batch normalisation and PReLU, then a dense layer.
"""

from dataclasses import dataclass

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.graphs import OPERATOR, Graph, operations, options

_SIDE = 112
_MAPPED_LAYER = 18  # landmarks are found best here: earlier layers know less, and later ones blur


@dataclass
class _Layer:
    """``weights`` are (outputs, rows, columns, inputs). A dense layer has no ``slopes``."""

    weights: Array
    bias: Array
    stride: int = 1
    slopes: Array | None = None


def to_litert(content: bytes) -> bytes:
    """It takes ``(1, 112, 112, 3)`` RGB levels, less 127.5 and over 128.

    It gives the vector, and one layer's 14 x 14 x 512 feature map.
    """
    graph, outputs = Graph(), []
    source = flow = graph.tensor((1, _SIDE, _SIDE, 3))
    for layer in _layers(content):
        flow = (_dense if layer.slopes is None else _convolution)(graph, flow, layer)
        outputs.append(flow)
    return graph.file(source, [flow, outputs[_MAPPED_LAYER]])


def _layers(content: bytes) -> list[_Layer]:
    """With each batch normalisation folded into the layer beside it."""
    layers: list[_Layer] = []
    before: tuple[Array, Array] | None = None  # the normalisation ahead of the dense layer
    for kind, arrays, settings, *_ in operations(content):
        if kind == "Conv":
            weights, stride = arrays[0].transpose(0, 2, 3, 1), settings["strides"][0]
            layers.append(_Layer(weights, np.zeros(len(weights)), stride))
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


def _convolution(graph: Graph, flow: int, layer: _Layer) -> int:
    is_pointwise = layer.weights.shape[1] == 1
    flow = graph.convolution(flow, layer.weights, layer.bias, layer.stride, int8=is_pointwise)
    slopes = graph.constant(np.reshape(layer.slopes, (1, 1, -1)))  # type: ignore[arg-type]
    return graph.apply(OPERATOR.PRELU, [flow, slopes], graph.shape(flow))


def _dense(graph: Graph, flow: int, layer: _Layer) -> int:
    weights = layer.weights.reshape(len(layer.weights), -1)
    flat = 1, weights.shape[1]
    flow = graph.apply(OPERATOR.RESHAPE, [flow, graph.constant(np.array(flat, np.int32))], flat)
    inputs = [flow, graph.quantized(weights), graph.constant(layer.bias)]
    return graph.apply(
        OPERATOR.FULLY_CONNECTED, inputs, (1, len(weights)), options("FullyConnected")
    )
