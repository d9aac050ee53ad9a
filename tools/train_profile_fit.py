"""Trains the network that fits turned heads. It needs PyTorch.

FaceMesh labels London's front and three-quarter photos. A first round learns from those, turned as
far as profiles, and from painted heads. It then labels London's real profiles for a second round.
"""

from collections import deque
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crosspose.faces.head_crop import HeadCrop, projected_mesh
from crosspose.faces.profile_fit import CELLS, SIDE, STRIDE, refine
from crosspose.imaging.warping import Photo
from crosspose.landmarks import find_faces
from crosspose.morphable import fit, fit_image
from crosspose.networks.litert import LiteRtNetwork
from profile_network import Network, to_litert
from profile_scenes import Portrait, Scene, clutter, covered, example, painted

STEPS, BATCH = (2500, 11000), 16
ECHOES = 3  # uses of each example, which costs more to make than to learn from
RATE, TRUNK_RATE = 3e-3, 6e-4
LABEL_PRIOR = 120  # of the shape, in the fit from which a profile's label starts
PAINTED, TURNS, REPEATS = 1200, 10, 4  # heads; and of each photo, turned copies and plain ones


def train(london: Path) -> bytes:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    random, network = np.random.default_rng(0), Network()
    scenes = first_scenes(london, random)
    learn(network, scenes, STEPS[0], random)
    scenes += varied(portraits(london, "profile", LiteRtNetwork(to_litert(network))), random)
    learn(network, scenes, STEPS[1], random)
    return to_litert(network)


def first_scenes(london: Path, random: np.random.Generator) -> list[Scene]:
    scenes = [covered(painted(seed), random) for seed in range(PAINTED)]
    scenes += [covered(each.as_taken(), random) for each in 2 * [*portraits(london, "front")]]
    return scenes + varied(portraits(london, "3quarter"), random)


def portraits(london: Path, view: str, network: LiteRtNetwork | None = None) -> Iterable[Portrait]:
    """Facing right, and fitted to their pixels and outline from the mesh or the ``network``."""
    for path in sorted(london.glob(f"*_{view}/*.jpg")):
        photo = Photo(Photo(path).pixels[:, :: -1 if "left" in path.parent.name else 1])
        head = HeadCrop.cut(photo, find_faces(photo)[0].landmarks)
        points = head.landmarks
        if network:
            points = projected_mesh(refine(head.pixels, fit(points), LABEL_PRIOR, network))
        yield Portrait(head.pixels, fit_image(head.pixels, points))


def varied(photos: Iterable[Portrait], random: np.random.Generator) -> list[Scene]:
    return [
        covered(scene, random)
        for photo in photos
        for scene in [photo.as_taken()] * REPEATS + [photo.turned(random) for _ in range(TURNS)]
    ]


def learn(network: Network, scenes: list[Scene], steps: int, random: np.random.Generator) -> None:
    backdrops = [clutter(random) for _ in range(600)]
    # Heads upside down give the textures of hair and skin.
    backdrops += [Photo(scenes[k].pixels[::-1]) for k in random.choice(len(scenes), 100)]
    named = [pair for pair in network.named_parameters() if pair[1].requires_grad]
    groups = [[p for name, p in named if name.startswith("trunk") == own] for own in (False, True)]
    optimizer = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [RATE, TRUNK_RATE], steps, pct_start=0.05, anneal_strategy="linear"
    )
    network.train().to(memory_format=torch.channels_last)
    errors: list[float] = []
    recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=4000)
    for step in range(1, steps + 1):
        if step % ECHOES == 0 or len(recent) < 50 * BATCH:
            new = (example(scenes[k], backdrops, random) for k in random.choice(len(scenes), BATCH))
            pixels, inside, points = map(torch.tensor, map(np.array, zip(*new, strict=True)))
            levels = photographed(pixels, inside)
            with torch.autocast("cpu"):
                recent.extend(zip(network.fixed(levels).permute(0, 2, 3, 1), points, strict=True))
        batch = (recent[k] for k in random.choice(len(recent), BATCH))
        features, points = map(torch.stack, zip(*batch, strict=True))
        with torch.autocast("cpu"):
            logits, places = network(features.permute(0, 3, 1, 2))
        distance, entropy = loss(logits, places, points)
        optimizer.zero_grad()
        (distance + entropy).backward()
        optimizer.step()
        schedule.step()
        errors.append(distance.item())
        if step % 250 == 0:
            print(f"step {step}: {np.mean(errors[-250:]):.2f} pixels", flush=True)


def photographed(pixels: Tensor, inside: Tensor) -> Tensor:
    """Levels from 0 to 1, as other cameras and lights would give them."""
    count = len(pixels)

    def normal(spread: float, channels: int = 1, side: int = 1) -> Tensor:
        return spread * torch.randn(count, channels, side, side)

    def chance(share: float) -> Tensor:
        return torch.rand(count, 1, 1, 1) < share

    levels = pixels.permute(0, 3, 1, 2).contiguous().float().add_(1).div_(256)
    grey = levels.mean(1, keepdim=True)
    levels = torch.lerp(grey, levels, (1 + normal(0.3)) * ~chance(0.12)).clamp_(min=1e-3)
    light = functional.interpolate(normal(0.3, side=5) * chance(0.6), SIDE, mode="bilinear")
    levels = levels.log_().mul_(normal(0.25).exp()).add_(light + normal(0.25)).add_(normal(0.06, 3))
    levels = levels.exp_().clamp_(max=1)
    small = functional.interpolate(levels[::5], int(torch.randint(36, 96, ())), mode="area")
    levels[::5] = functional.interpolate(small, SIDE, mode="bilinear")
    grain = normal(0.01) * torch.randn(SIDE, SIDE)
    return (
        levels.add_(grain)
        .clamp_(0, 1)
        .mul_(inside[:, None])
        .contiguous(memory_format=torch.channels_last)
    )


def loss(logits: Tensor, places: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The points' mean distance in pixels, and the cross-entropy with Gaussian heat maps."""
    wanted = points.transpose(1, 2)
    found = (logits.softmax(1)[:, :, None] * places).sum(1)
    distances = ((found - wanted).square().sum(1) + 0.05).sqrt()
    cells = torch.tensor(CELLS).float()
    heat = (
        (cells @ wanted - cells.square().sum(1, keepdim=True) / 2) / (0.7 * STRIDE) ** 2
    ).softmax(1)
    return distances.mean(), -(heat * logits.log_softmax(1)).sum(1).mean()
