"""The layers of the detector and the face network. Both take RGB as (value - 128) / 64."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MAP = 16  # the side of a landmark's map


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, kernel, stride), nn.ReLU(inplace=True))


class Block(nn.Module):
    """A residual block: a depthwise filter, then a small network across the channels."""

    def __init__(self, width: int, growth: int = 2) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            _conv(width, width, groups=width), _layer(width, width * growth, 1), _conv(width * growth, width, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


def _stage(inputs: int, outputs: int, blocks: int, growth: int = 2) -> nn.Sequential:
    return nn.Sequential(_layer(inputs, outputs, stride=2), *(Block(outputs, growth) for _ in range(blocks)))


class Rise(nn.Module):
    """Double the resolution, and add the encoder's features of that resolution."""

    def __init__(self, inputs: int, outputs: int, after: nn.Module) -> None:
        super().__init__()
        self.narrow, self.after = _conv(inputs, outputs, 1), after

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.after(functional.interpolate(self.narrow(coarse), scale_factor=2) + fine)


class Detector(nn.Module):
    """For each 8 px cell: a face's logit, its centre's offset in cells, log(size / 32), and its tilt's cos and sin."""

    OUTPUTS = ("cells",)

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(_layer(3, 24, 4, 4), Block(24, 1), _stage(24, 48, 2))
        self.to8[0][0][0].padding = (0, 0)
        self.to16, self.to32 = _stage(48, 64, 3), _stage(64, 96, 3)
        self.up16, self.up8 = Rise(96, 64, Block(64)), Rise(64, 48, Block(48))
        self.head = nn.Conv2d(48, 6, 1)
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.bias[0] = -4  # type: ignore[index]

    def forward(self, pixels: Tensor) -> Tensor:
        at8 = self.to8(pixels)
        at16 = self.to16(at8)
        return self.head(self.up8(self.up16(self.to32(at16), at16), at8))


class FaceNetwork(nn.Module):
    """68 points from -1 to 1 across the view, logits of `hidden` at half resolution, and the logit of a face.

    Each point is the mean of a map of chances over the view. The maps' logits come last.
    """

    OUTPUTS = ("points", "hidden", "is_face", "maps")

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [_stage(3, 16, 0), _stage(16, 32, 2), _stage(32, 64, 3), _stage(64, 128, 5), _stage(128, 192, 2)]
        )
        self.up = nn.ModuleList(
            [
                Rise(192, 128, Block(128)),
                Rise(128, 64, Block(64)),
                Rise(64, 32, Block(32)),
                Rise(32, 16, nn.Sequential(nn.ReLU(), _conv(16, 16, groups=16), _layer(16, 16, 1))),
            ]
        )
        self.hidden = nn.Conv2d(16, 1, 1)
        self.maps = nn.Sequential(Block(64), nn.Conv2d(64, 68, 1))
        self.is_face = nn.Sequential(_layer(192, 64, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1))
        steps = (torch.arange(MAP) + 0.5) / (MAP / 2) - 1
        self.cells = nn.Buffer(torch.cartesian_prod(steps, steps).flip(1), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        levels = [pixels]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        risen = [levels.pop()]
        for rise in self.up:
            risen.append(rise(risen[-1], levels.pop()))
        maps = self.maps(risen[2]).flatten(2).float()
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 is too coarse for a position
            points = maps.softmax(2) @ self.cells
        return points, self.hidden(risen[-1]), self.is_face(risen[0]), maps
