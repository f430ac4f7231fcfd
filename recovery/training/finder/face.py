"""`facemend train face`: the network that gives landmarks, the mask, and whether a detection is a face."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recovery.faces import network, shape
from recovery.training.finder import paint
from recovery.training.finder.loop import Course, chance, develop, train
from recovery.training.finder.networks import MAP, FaceNetwork
from recovery.training.finder.studio import Studio

ZOOM = (network.SIDE / network.FACE) / (paint.SIDE / paint.FACE)  # the share of a portrait that the network sees
BELL = 1.3 / MAP  # the spread of a landmark's map, where the view is 2 across


def _sample(studio: Studio, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    draw = rng.random()
    if draw < 0.18:  # a face on its side counts as none, so that the finder can tell which way is up
        pixels = (
            studio.non_face(rng) if draw > 0.025 else np.rot90(studio.portrait(rng).pixels, int(rng.integers(1, 4)))
        )
        nothing = np.zeros((paint.SIDE, paint.SIDE, 2), np.uint8)
        return np.dstack([pixels, nothing]), np.zeros((68, 2), np.float32), np.array(0, np.float32)
    *layers, points = studio.portrait(rng)
    return np.dstack(layers), (points + 0.5) / (paint.SIDE / 2) - 1, np.array(1, np.float32)


@cache
def _mirror(device: torch.device) -> Tensor:
    return torch.as_tensor(shape.MIRROR, device=device)


def _jitter(layers: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Frame each portrait as a detector might: a little off, and now and then far off. Half are mirrored."""
    spread = chance(layers, 1.5, 3, 0.25, 1).flatten()
    tilt, zoom, stretch, dx, dy = torch.randn(5, len(layers), device=layers.device).clamp(-2.2, 2.2) * spread
    side = chance(layers, -1, -1, 0.5, 1).flatten()
    across, down = side * ZOOM * (0.06 * zoom + 0.02 * stretch).exp(), ZOOM * (0.06 * zoom - 0.02 * stretch).exp()
    cos, sin, shift = (0.1 * tilt).cos(), (0.1 * tilt).sin(), 0.045 * torch.stack([dx, dy], 1)[:, None]
    linear = torch.stack([cos * across, sin * across, -sin * down, cos * down], 1).view(-1, 2, 2)
    inverse = torch.stack([cos / across, -sin / down, sin / across, cos / down], 1).view(-1, 2, 2)
    matrix = torch.cat([linear, shift], 1).transpose(1, 2)
    grid = functional.affine_grid(matrix, [len(layers), 5, network.SIDE, network.SIDE], align_corners=False)
    layers = functional.grid_sample(layers, grid, padding_mode="border", align_corners=False)
    points = (points - shift) @ inverse
    return layers, torch.where(side[:, None, None] < 0, points[:, _mirror(points.device)], points)


def _losses(model: nn.Module, layers: Tensor, points: Tensor, is_face: Tensor) -> dict[str, Tensor]:
    layers, points = _jitter(layers.permute(0, 3, 1, 2).float(), points)
    with torch.autocast("cuda", torch.bfloat16, enabled=layers.is_cuda):
        found, logits, face_logit, maps = model(develop(layers[:, :3]))
    logits = functional.interpolate(logits.float(), scale_factor=2, mode="bilinear")
    hidden, weight = (layers[:, 3:4] / 255 * 2 - 0.5).clamp(0, 1), layers[:, 4:] / 255
    distance = ((found - points).square().sum(2) + 1e-6).sqrt()
    bell = (torch.cdist(points, model.get_buffer("cells")[None]) / BELL).square().mul(-0.5).softmax(2)
    guess = logits.sigmoid()
    shared, either = ((part * weight).sum((1, 2, 3)) for part in (guess * hidden, guess + hidden - guess * hidden))
    return {
        "points": 14 * ((distance[:, shape.INNER].mean(1) + 0.3 * distance[:, shape.JAW].mean(1)) * is_face).mean(),
        "maps": (functional.kl_div(maps.log_softmax(2), bell, reduction="none").sum(2).mean(1) * is_face).mean(),
        "pixels": 4 * functional.binary_cross_entropy_with_logits(logits, hidden, weight),
        "overlap": 0.7 * (1 - (shared + 60) / (either + 60)).mean(),
        "is_face": 1.5 * functional.binary_cross_entropy_with_logits(face_logit.float()[:, 0], is_face),
    }


def main(argv: list[str]) -> None:
    train(Course("face", FaceNetwork, network.SIDE, 256, _sample, _losses), argv)
