"""Rewrites YuNet's ONNX graph as a LiteRT file, for any multiples of 32 pixels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from crosspose._arrays import Array
from crosspose.networks.graphs import OPERATOR, Graph, Operation, operations, options, schema

_HEADS, _STRIDES = 4, 3  # each head has a pointwise and a depthwise layer for each stride


def convert(content: bytes) -> bytes:
    """It takes ``(1, rows, columns, 3)`` RGB levels from 0 to 255.

    It gives a map at each of three strides, of 16 channels: a class logit, an objectness logit, a
    box and five points.
    """
    graph, steps = Graph(), list(operations(content))
    heads = [step for step in steps if step.kind == "Conv"][-2 * _HEADS * _STRIDES :]
    trunk = steps[: [step.result for step in steps].index(heads[0].result) + 1]
    tensors = {"input": (source := graph.tensor((1, 32, 32, 3)))}
    for step, following in pairwise(trunk):
        inputs = [tensors[name] for name in step.sources if name in tensors]
        if step.kind == "Conv":
            weights, bias = _joined([step])
            weights = weights[..., ::-1] if inputs == [source] else weights  # it learned on BGR
            stride, relu = step.settings["strides"][0], following.kind == "Relu"
            made = graph.convolution(inputs[0], weights, bias, stride, relu=relu)
        elif step.kind == "Relu":
            made = inputs[0]
        elif step.kind == "MaxPool":
            made = _halved(graph, inputs[0])
        elif step.kind == "Resize":
            made = _doubled(graph, inputs[0])
        else:
            made = graph.apply(OPERATOR.ADD, inputs, graph.shape(inputs[0]), options("Add"))
        tensors[step.result] = made
    results = []
    for first in range(0, 2 * _STRIDES, 2):  # one stride's heads are run as one
        flow = tensors[heads[first].sources[0]]
        for layer in first, first + 1:
            parts = sorted(heads[layer :: 2 * _STRIDES], key=lambda step: len(step.arrays[0]))
            flow = graph.convolution(flow, *_joined(parts), 1)
        results.append(flow)
    return graph.file(source, results)


def _joined(convolutions: Sequence[Operation]) -> tuple[Array, Array]:
    """The weights and biases of all their outputs."""
    weights = np.concatenate([step.arrays[0] for step in convolutions]).transpose(0, 2, 3, 1)
    return weights, np.concatenate([step.arrays[1].ravel() for step in convolutions])


def _halved(graph: Graph, flow: int) -> int:
    _, rows, cols, channels = graph.shape(flow)
    sizes = dict.fromkeys(["strideH", "strideW", "filterHeight", "filterWidth"], 2)
    pooling = options("Pool2D", padding=schema.Padding.VALID, **sizes)
    return graph.apply(OPERATOR.MAX_POOL_2D, [flow], (1, rows // 2, cols // 2, channels), pooling)


def _doubled(graph: Graph, flow: int) -> int:
    """To the nearest pixel, by four copies. LiteRT's own resizing would fix the picture's size."""
    _, rows, cols, channels = graph.shape(flow)
    joining, spreading = options("Concatenation", axis=3), options("DepthToSpace", blockSize=2)
    flow = graph.apply(OPERATOR.CONCATENATION, [flow] * 4, (1, rows, cols, 4 * channels), joining)
    return graph.apply(
        OPERATOR.DEPTH_TO_SPACE, [flow], (1, 2 * rows, 2 * cols, channels), spreading
    )
