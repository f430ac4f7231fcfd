"""The refiner's layers."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from recovery.restore.patch import HALF

WIDTHS = (24, 48, 72, 112)  # channels at 1/2, 1/4, 1/8 and 1/16 of the half-size patch


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, kernel, stride), nn.ReLU(inplace=True))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_layer(width, width), _conv(width, width))
        nn.init.constant_(self.branch[1][1].weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class Refiner(nn.Module):
    """A U-Net. From the planes of `restore.refine.network_input` it draws what the sketch lacks, in their unit."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(12, WIDTHS[0], 2, 2)
        self.down = nn.ModuleList(_layer(fine, coarse, 3, 2) for fine, coarse in pairwise(WIDTHS))
        self.across = nn.ModuleList([nn.Identity(), _layer(WIDTHS[2], WIDTHS[2]), Block(WIDTHS[3])])
        self.places = nn.ParameterList(torch.zeros(1, w, HALF >> k, HALF >> k) for k, w in enumerate(WIDTHS[1:], 2))
        self.narrow = nn.ModuleList(_conv(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.up = nn.ModuleList([_layer(WIDTHS[0], WIDTHS[0]), _layer(WIDTHS[1], WIDTHS[1]), Block(WIDTHS[2])])
        self.head = nn.ConvTranspose2d(WIDTHS[0], 3, 4, 2, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, planes: Tensor) -> Tensor:
        levels = [self.stem(planes)]
        for down, across, place in zip(self.down, self.across, self.places, strict=True):
            levels.append(across(down(levels[-1]) + place))
        features = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2) + levels.pop())
        return self.head(features)
