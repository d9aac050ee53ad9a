"""The core's networks against the same layers in float64."""

import numpy as np
import pytest

from crosspose import _core


def prelu(values, slopes):
    return np.where(values > 0, values, slopes * values)


def windows(image, step):
    padded, (rows, cols, _) = np.pad(image, [(1, 1), (1, 1), (0, 0)]), image.shape
    return [padded[y : y + rows : step, x : x + cols : step] for y, x in np.ndindex(3, 3)]


def convolved(flow, table):
    return prelu(flow @ table[:-2] + table[-2], table[-1])


def depthwise(flow, table, step):
    flow = sum(part * taps for part, taps in zip(windows(flow, step), table, strict=False))
    return prelu(flow + table[9], table[10]) - table[11]


def expected(image, stem, blocks):
    """Each block's map. The last one's outputs are not yet chosen by pixel."""
    flow, maps = convolved(np.dstack(windows((image - 127.5) / 128, 1)), stem), []
    for table, step, weights, biases, slopes in blocks:
        maps.append(flow := prelu(depthwise(flow, table, step) @ weights.T + biases, slopes))
    return maps


def network(side, stem, blocks):
    made = _core.MobileNet(side, stem)
    for table, step, *pointwise in blocks:
        made.add_block(table, step, _core.pack_pointwise(*pointwise))
    return made


def random_block(random, inputs, step, outputs):
    weights = random.normal(0, inputs**-0.5, (outputs, inputs))
    return random.normal(0, 0.4, (12, inputs)), step, weights, *random.normal(0, 0.4, (2, outputs))


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize(
    ("side", "steps", "channels"),
    [(1, [1, 1], [32, 64]), (14, [1, 2], [32, 192]), (20, [2, 1, 2], [64, 32, 128])],
)
def test_maps_and_vectors_agree_with_floats(side, steps, channels):
    random, pixels = np.random.default_rng(side), (side // np.prod(steps)) ** 2
    stem, image = random.normal(0, 0.3, (29, channels[0])), random.integers(0, 256, (side, side, 3))
    sizes = zip(channels, steps, [*channels[1:], 32 * pixels], strict=True)
    blocks = [random_block(random, *size) for size in sizes]
    *maps, last = expected(image, stem, blocks)
    for block, truth in enumerate(maps):
        vector, found = network(side, stem, blocks).run(image.astype(np.uint8), block)
        assert error(found, truth) < 0.03
        assert error(vector, np.einsum("iik", last.reshape(pixels, pixels, 32))) < 0.04


@pytest.mark.parametrize("channels", [32, 64, 256])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("active", [1, 2, 9, 16, 256])
def test_no_sum_overflows_when_weights_and_values_line_up(channels, sign, active):
    """That is the worst case of both bounds: a half word's, and a block's."""
    values = 1000.0 * (np.arange(channels) < active)
    table = np.vstack([np.zeros((9, channels)), sign * values, np.ones(channels), 0 * values])
    weights = np.outer(np.resize([1, -1], 32), values)
    blocks = [(table, 1, weights, np.zeros(32), np.ones(32))]
    blocks.append(random_block(np.random.default_rng(0), 32, 1, 32))
    found = network(1, np.zeros((29, channels)), blocks).run(np.zeros((1, 1, 3), np.uint8), 0)[1]
    np.testing.assert_allclose(found[0, 0], weights @ (sign * values), rtol=0.03)


def test_layers_that_do_not_fit_are_refused():
    random = np.random.default_rng(0)
    stem, block = np.zeros((29, 32)), random_block(random, 32, 1, 64)
    for side, blocks, cause in [
        (2, [block, block], "a column for each channel"),
        (3, [random_block(random, 32, 2, 32)], "even side"),
        (2, [(block[0], *random_block(random, 64, 1, 32)[1:])], "not packed for these"),
        (2, [random_block(random, 32, 1, 40)], "multiples of 32"),
        (2, [block, random_block(random, 64, 1, 32)], "for each pixel"),
        (2, [block], "no such block"),
        (4, [block, random_block(random, 64, 2, 128)], "network's size"),
    ]:
        with pytest.raises(ValueError, match=cause):
            network(side, stem, blocks).run(np.zeros((2, 2, 3), np.uint8), 0)


@pytest.mark.parametrize("shape", [(8, 8), (24, 88), (56, 16)])
def test_a_pyramid_agrees_with_floats(shape):
    random = np.random.default_rng(shape[0])
    image, levels = random.integers(0, 256, (*shape, 3), np.uint8), random.random(256)
    made = _core.PyramidNet(stem := random.normal(0, 0.3, (29, 16)))
    maps = [convolved(np.dstack(windows(levels[image], 2)), stem)]
    for source, pools, coarser, outputs in [
        (0, True, None, 48),
        (1, True, None, 48),
        (1, False, 2, 32),
        (3, False, None, 16),
        (2, False, None, 16),
    ]:
        rows, cols, inputs = (flow := maps[source]).shape
        if pools:
            flow = flow.reshape(rows // 2, 2, cols // 2, 2, inputs).max(axis=(1, 3))
        if coarser:
            flow = flow + maps[coarser].repeat(2, axis=0).repeat(2, axis=1)
        tables = [random.normal(0, 0.3, (count, outputs)) for count in (inputs + 2, 12)]
        assert made.add_unit(source, pools, coarser, *tables) == len(maps)
        maps.append(depthwise(convolved(flow, tables[0]), tables[1], 1))
    truth = np.concatenate([each.reshape(-1, 16) for each in maps[-2:]])
    assert error(made.run(image, levels), truth) < 1e-5
    with pytest.raises(ValueError, match="multiples of the largest stride"):
        made.run(image[4:], levels)
    for source, coarser, cause in (6, None, "no such"), (1, None, "fit its"), (4, 4, "half as"):
        with pytest.raises(ValueError, match=cause):
            made.add_unit(source, False, coarser, np.zeros((18, 16)), np.zeros((12, 16)))
