"""Rewrites YuNet's ONNX graph as a LiteRT file, for any multiples of 32 pixels."""

from itertools import pairwise

from crosspose.networks.graphs import OPERATOR, Graph, operations, options, schema


def to_litert(content: bytes) -> bytes:
    """It takes ``(1, rows, columns, 3)`` RGB levels from 0 to 255.

    It gives maps of class logits, objectness logits, boxes and points, each at three strides.
    """
    graph, results = Graph(), []
    tensors = {"input": (source := graph.tensor((1, 32, 32, 3)))}
    for step, following in pairwise(operations(content)):
        inputs = [tensors[name] for name in step.sources if name in tensors]
        if step.kind == "Conv":
            weights, bias = step.arrays[0].transpose(0, 2, 3, 1), step.arrays[1].ravel()
            weights = weights[..., ::-1] if inputs == [source] else weights  # it learned on BGR
            stride, relu = step.settings["strides"][0], following.kind == "Relu"
            made = graph.convolution(inputs[0], weights, bias, stride, int8=False, relu=relu)
        elif step.kind == "Relu":
            made = inputs[0]
        elif step.kind == "MaxPool":
            made = _halved(graph, inputs[0])
        elif step.kind == "Resize":
            made = _doubled(graph, inputs[0])
        elif step.kind == "Add":
            made = graph.apply(OPERATOR.ADD, inputs, graph.shape(inputs[0]), options("Add"))
        else:  # a map is flattened from here on
            results += inputs
            continue
        tensors[step.result] = made
    return graph.file(source, results)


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
