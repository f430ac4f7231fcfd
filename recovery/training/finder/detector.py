"""`facemend train detector`: the network that proposes faces, at any tilt."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recovery.faces.detector import CELL, UNIT
from recovery.training.finder.loop import Course, chance, develop, train
from recovery.training.finder.networks import Detector
from recovery.training.finder.studio import SCENE, Studio


def _losses(model: nn.Module, scenes: Tensor, poses: Tensor) -> dict[str, Tensor]:
    """A soft peak at each face's centre, and its pose from the cells under the peak."""
    scenes, (centre, axis) = scenes.permute(0, 3, 1, 2).float(), poses.unbind(2)
    flip = chance(scenes, 1, 1, 0.5) > 0
    scenes = torch.where(flip, scenes.flip(3), scenes)
    centre = torch.where(flip[..., 0, 0], SCENE - 1 - centre.conj(), centre)
    axis = torch.where(flip[..., 0, 0], axis.conj(), axis)
    with torch.autocast("cuda", torch.bfloat16, enabled=scenes.is_cuda):
        cells = model(develop(scenes))
    cells = cells.float().flatten(2)

    steps = torch.arange(SCENE // CELL, device=scenes.device) * CELL + (CELL - 1) / 2
    offset = centre[:, :, None] - (steps[None] + 1j * steps[:, None]).flatten()
    reach = (0.16 * axis.abs()).clamp(min=6.5)[:, :, None]
    distance, nearest = torch.where(axis[:, :, None] != 0, offset.abs() / reach, 99).min(1)
    offset, axis = offset.gather(1, nearest[:, None])[:, 0] / CELL, axis.gather(1, nearest)
    size = axis.abs().clamp(min=1)
    share = 1 / (0.16 * size / 6.5).clamp(min=1) ** 1.5  # so that a large face does not count as many

    peak = (2.6 - 2 * distance).clamp(0, 1)
    entropy = functional.binary_cross_entropy_with_logits(cells[:, 0], peak, reduction="none")
    focus = (cells[:, 0].sigmoid() - peak).square() * torch.where(distance < 2, share, 1)
    wanted = torch.stack([offset.real, offset.imag, (size / UNIT).log(), axis.real / size, axis.imag / size], 1)
    error = (cells[:, 1:] - wanted).abs()
    near = (distance < 1.3) * share
    return {
        "peak": (entropy * focus).sum() / (near.sum() + 1) * 6,
        "place": ((error[:, :2].sum(1) * CELL / size * 4 + error[:, 2] * 3) * near).sum() / (near.sum() + 1),
        "tilt": (error[:, 3:].sum(1) * near).sum() / (near.sum() + 1),
    }


def main(argv: list[str]) -> None:
    train(Course("detector", Detector, SCENE, 96, Studio.scene, _losses), argv)
