"""The profile fit's network in PyTorch, started from FaceMesh's weights, and its LiteRT file."""

from collections.abc import Iterator
from functools import reduce
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from crosspose.faces.profile_fit import CELLS, POINTS, SIDE, STRIDE
from litert_graph import OPERATOR, Graph, options, schema

_BLOCKS = 2, 3, 3, 3, 3  # at each size, from a half of the window's to a thirty-second
_FIXED = 2  # sizes whose blocks stay as FaceMesh has them
_WIDTH = 64


class Slopes(nn.Module):
    """PReLU with fixed slopes, several times as fast as PyTorch's own."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(depth), requires_grad=False)

    def forward(self, flow: Tensor) -> Tensor:
        slopes = self.weight.to(flow.dtype)[:, None, None]
        return torch.lerp(flow.relu(), flow, slopes)


class Block(nn.Module):
    """A residual, depthwise separable convolution (Bazarevsky et al.'s BlazeBlock)."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(inputs, inputs, 3, stride, 2 - stride, groups=inputs)
        self.pointwise = nn.Conv2d(inputs, outputs, 1)
        self.slopes = Slopes(outputs)
        self.halves, self.added = stride == 2, outputs - inputs

    def forward(self, flow: Tensor) -> Tensor:
        skip = flow
        if self.halves:
            skip = functional.pad(functional.max_pool2d(flow, 2), (0, 0, 0, 0, 0, self.added))
            flow = functional.pad(flow, (0, 1, 0, 1))
        return self.slopes(self.pointwise(self.depthwise(flow)) + skip)


class Network(nn.Module):
    """A feature pyramid. Each cell gives each point a logit, and an offset from the cell."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.slopes = nn.Conv2d(3, 16, 3, 2), Slopes(16)
        self.trunk, inputs = nn.Sequential(), 16
        for level, count in enumerate(_BLOCKS):
            width = min(16 << level, 128)
            first = Block(inputs, width, 2 if level else 1)
            self.trunk.append(
                nn.Sequential(first, *(Block(width, width) for _ in range(count - 1)))
            )
            inputs = width
        with torch.no_grad():
            for own, given in zip(self.parameters(), _facemesh_weights(), strict=False):
                own.copy_(given.reshape(own.shape))
        for fixed in self.stem, self.slopes, self.trunk[:_FIXED]:
            fixed.requires_grad_(False)
        self.lateral = nn.ModuleList(nn.Conv2d(n, _WIDTH, 1) for n in (128, 128, 64))
        self.norms = nn.ModuleList(nn.BatchNorm2d(_WIDTH) for _ in self.lateral)
        self.merging = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1) for _ in self.lateral)
        self.merged_norms = nn.ModuleList(nn.BatchNorm2d(_WIDTH) for _ in self.lateral)
        self.last = nn.Conv2d(_WIDTH, 3 * len(POINTS), 1)

    def fixed(self, levels: Tensor) -> Tensor:
        """The output of the layers that do not learn, which `forward` takes."""
        return self.trunk[:_FIXED](self.slopes(self.stem(functional.pad(levels, (0, 1, 0, 1)))))

    def forward(self, flow: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, faces by cells by points; and each cell's places for the points."""
        sizes = []
        for blocks in self.trunk[_FIXED:]:
            sizes.append(flow := blocks(flow))
        for k in range(len(self.lateral)):
            own = self.norms[k](self.lateral[k](sizes.pop()))
            flow = own + functional.interpolate(flow, scale_factor=2, mode="bilinear") if k else own
            flow = self.merged_norms[k](self.merging[k](flow)).relu()
        cells = self.last(flow).permute(0, 2, 3, 1).reshape(len(flow), len(CELLS), 3, -1).float()
        return cells[:, :, 0], STRIDE * cells[:, :, 1:] + torch.tensor(CELLS).float()[..., None]


def _facemesh_weights() -> Iterator[Tensor]:
    """In the order of the layers, and in PyTorch's layout."""
    content = (files("crosspose.landmarks") / "weights" / "face_landmark.tflite").read_bytes()
    model = schema.ModelT.InitFromPackedBuf(content)
    graph, stored = model.subgraphs[0], {}
    for step in graph.operators:
        operator = model.operatorCodes[step.opcodeIndex].deprecatedBuiltinCode
        if operator == OPERATOR.DEQUANTIZE:
            tensor = graph.tensors[step.inputs[0]]
            values = model.buffers[tensor.buffer].data.view(np.float16).reshape(tensor.shape)
            stored[step.outputs[0]] = torch.tensor(values).float()
            continue
        for values in (stored[number] for number in step.inputs if number in stored):
            order = (3, 0, 1, 2) if operator == OPERATOR.DEPTHWISE_CONV_2D else (0, 3, 1, 2)
            yield values.permute(order) if values.ndim == 4 else values


def to_litert(network: Network) -> bytes:
    """It takes RGB levels from 0 to 1, and gives the last layer's cells."""
    graph = Graph()

    def convolved(flow: int, layer: Any, norm: Any = None) -> int:
        """With TensorFlow's padding, as FaceMesh has it, and not that of `Graph.convolution`."""
        layer = fuse_conv_bn_eval(layer, norm) if norm else layer
        weights, stride = layer.weight.detach().permute(0, 2, 3, 1).numpy(), layer.stride[0]
        operator, chosen = OPERATOR.CONV_2D, options("Conv2D", strideH=stride, strideW=stride)
        if layer.groups > 1:
            operator, weights = OPERATOR.DEPTHWISE_CONV_2D, weights.swapaxes(0, 3)
            chosen = options("DepthwiseConv2D", strideH=stride, strideW=stride, depthMultiplier=1)
        inputs = [flow, graph.constant(weights), graph.constant(layer.bias.detach().numpy())]
        side = graph.shape(flow)[1] // stride
        return graph.apply(operator, inputs, (1, side, side, layer.out_channels), chosen)

    def rectified(flow: int, layer: Any) -> int:
        slopes = graph.constant(layer.weight.numpy()[None, None])
        return graph.apply(OPERATOR.PRELU, [flow, slopes], graph.shape(flow))

    def added(one: int, other: int) -> int:
        return graph.apply(OPERATOR.ADD, [one, other], graph.shape(one), options("Add"))

    def through(flow: int, block: Any) -> int:
        own = convolved(convolved(flow, block.depthwise), block.pointwise)
        if block.halves:
            pool = options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
            shape = *graph.shape(own)[:3], graph.shape(flow)[3]
            flow = graph.apply(OPERATOR.MAX_POOL_2D, [flow], shape, pool)
            margins = graph.constant(np.array([[0, 0]] * 3 + [[0, block.added]], np.int32))
            flow = graph.apply(OPERATOR.PAD, [flow, margins], graph.shape(own))
        return rectified(added(own, flow), block.slopes)

    def doubled(flow: int) -> int:
        side = 2 * graph.shape(flow)[1]
        inputs = [flow, graph.constant(np.array([side, side], np.int32))]
        chosen = options("ResizeBilinear", halfPixelCenters=True)
        return graph.apply(OPERATOR.RESIZE_BILINEAR, inputs, (1, side, side, _WIDTH), chosen)

    network.eval()
    source = graph.tensor((1, SIDE, SIDE, 3))
    flow, sizes = rectified(convolved(source, network.stem), network.slopes), []
    for blocks in network.trunk:
        sizes.append(flow := reduce(through, blocks.children(), flow))
    for k in range(len(network.lateral)):
        own = convolved(sizes.pop(), network.lateral[k], network.norms[k])
        flow = added(own, doubled(flow)) if k else own
        flow = convolved(flow, network.merging[k], network.merged_norms[k])
        flow = graph.apply(OPERATOR.RELU, [flow], graph.shape(flow))
    return graph.file(source, [convolved(flow, network.last)])
