"""Rewrites SFace's ONNX graph as the tables of the core's MobileNet, with 8-bit weights.

The graph is one chain: convolutions, each with batch normalisation and PReLU, then a dense layer.
"""

from dataclasses import dataclass

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.networks.graphs import operations


@dataclass
class _Layer:
    """``weights`` are (outputs, rows, columns, inputs). ``means`` are of its results."""

    weights: Array
    bias: Array
    slopes: Array
    means: Array
    stride: int = 1


def convert(content: bytes) -> dict[str, Array]:
    """The stem, the strides, and each block's two layers."""
    stem, *layers, dense = _layers(content)
    zeros = np.zeros(len(layers[-1].weights))
    unchanged = np.eye(9)[4].reshape(3, 3, 1) + zeros.reshape(-1, 1, 1, 1)
    layers += [_Layer(unchanged, zeros, zeros + 1, layers[-1].means), _by_pixel(dense)]
    arrays = {"stem": _table(stem), "strides": np.array([x.stride for x in layers[::2]])}
    for block, (depthwise, pointwise) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
        # Values that are centred lose less in 8 bits, and so does the weights' rounding.
        weights = pointwise.weights[:, 0, 0]
        bias = pointwise.bias + np.einsum("oi,i", weights, depthwise.means)
        arrays[f"depthwise_{block}"] = _table(depthwise, depthwise.means)
        arrays[f"pointwise_{block}"] = _core.pack_pointwise(weights, bias, pointwise.slopes)
    return arrays


def _layers(content: bytes) -> list[_Layer]:
    """With each batch normalisation folded into the layer beside it."""
    layers: list[_Layer] = []
    normalization: list[Array] = []  # the gain and shift that wait for their layer
    for kind, arrays, settings, *_ in operations(content):
        if kind == "Conv":
            weights, stride = arrays[0].transpose(0, 2, 3, 1), settings["strides"][0]
        elif kind == "BatchNormalization":
            gamma, beta, mean, variance = arrays
            gain = gamma / np.sqrt(variance + settings["epsilon"])
            normalization = [gain, beta - mean * gain]
        elif kind == "PRelu":
            (gain, shift), slopes = normalization, arrays[0].ravel()
            means = _mean_after_prelu(beta, gamma, slopes)
            layers.append(_Layer(weights * gain.reshape(-1, 1, 1, 1), shift, slopes, means, stride))
        elif kind == "Gemm":
            (gain, shift), ones = normalization, np.ones(len(arrays[0]))
            weights = arrays[0].reshape(len(ones), len(gain), 1, -1).transpose(0, 2, 3, 1)
            bias = arrays[1] + (weights * shift).sum((1, 2, 3))
            layers.append(_Layer(weights * gain, bias, ones, 0 * ones))
    gain, shift = normalization  # of the vector
    layers[-1].weights *= gain.reshape(-1, 1, 1, 1)
    layers[-1].bias = layers[-1].bias * gain + shift
    return layers


def _mean_after_prelu(mean: Array, deviation: Array, slopes: Array) -> Array:
    """Of normal values, as a batch normalisation makes them."""
    places = np.linspace(-4, 4, 81)[:, None]
    values = mean + deviation * places
    results = np.where(values > 0, values, slopes * values)
    return np.average(results, axis=0, weights=np.exp(-(places[:, 0] ** 2) / 2))


def _by_pixel(dense: _Layer) -> _Layer:
    """As a 1 x 1 convolution with a set of outputs for each pixel."""
    _, _, pixels, inputs = dense.weights.shape
    weights = dense.weights.transpose(2, 0, 1, 3).reshape(-1, 1, 1, inputs)
    parts = dense.bias / pixels, dense.slopes, dense.means
    bias, slopes, means = (np.tile(part, pixels) for part in parts)
    return _Layer(weights, bias, slopes, means)


def _table(layer: _Layer, *more: Array) -> Array:
    rows = layer.weights.reshape(len(layer.weights), -1).T, layer.bias, layer.slopes, *more
    return np.vstack(rows, dtype=np.float32)
