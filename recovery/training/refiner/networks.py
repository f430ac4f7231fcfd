"""The refiner, and the two networks that it learns sharpness from."""

from itertools import pairwise
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from recovery.restore.patch import SIDE

WIDTHS = (32, 48, 80, 128, 160)  # channels at 1/2, 1/4, ... 1/32 of the patch's side


def contrast(tone: Tensor) -> Tensor:
    """The unit in which differences from the skin's tone are measured, so that dark and light faces look alike."""
    return tone.mean(1, keepdim=True) * 0.5 + 0.08


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, 3, stride), nn.ReLU(inplace=True))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_layer(width, width), _conv(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class Refiner(nn.Module):
    """A U-Net that corrects the sketch. Its inputs are those of `restore.refine.network_inputs`.

    It draws the face twice: the least-error picture, and a sharp one that the critic has a say in.
    """

    def __init__(self, widths: tuple[int, ...] = WIDTHS) -> None:
        super().__init__()
        self.picture, self.guide = _conv(4, widths[0], 2, 2), _conv(8, widths[0], 1)
        self.down = nn.ModuleList(_layer(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.across = nn.ModuleList([nn.Identity(), *(_layer(w, w) for w in widths[2:-1]), Block(widths[-1])])
        self.places = nn.ParameterList(torch.zeros(1, w, SIDE >> k, SIDE >> k) for k, w in enumerate(widths[1:], 2))
        self.narrow = nn.ModuleList(_conv(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList([_layer(widths[0], widths[0]), *(Block(w) for w in widths[1:-1])])
        self.head = nn.Conv2d(widths[0], 2 * 3 * 4, 3, padding=1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)  # type: ignore[arg-type]

    def forward(self, picture: Tensor, guide: Tensor, tone: Tensor) -> Tensor:
        """(n, 6, side, side): both pictures, or (n, 3, side, side) after `settle`."""
        unit = contrast(tone)

        def level(weighted: Tensor) -> Tensor:
            return torch.cat([(weighted[:, :3] - tone * weighted[:, 3:]) / unit, weighted[:, 3:]], 1)

        sketch = guide[:, :3]
        seen = torch.cat([(sketch - tone) / unit, guide[:, 3:4], level(guide[:, 4:])], 1)
        levels = [functional.relu(self.picture(level(picture)) + self.guide(seen))]
        for down, across, place in zip(self.down, self.across, self.places, strict=True):
            features = down(levels[-1])
            levels.append(across(features + place.to(features.dtype)))
        features = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2).to(features.dtype) + levels.pop())
        change = functional.pixel_shuffle(self.head(features), 2) * unit
        base = functional.interpolate(sketch, scale_factor=2, mode="bilinear")
        return change + (base if change.shape[1] == 3 else base.repeat(1, 2, 1, 1))

    def settle(self, sharpness: float) -> None:
        """Keep one picture, `sharpness` of the way from the least-error one to the sharp one."""
        for name, values in list(self.head.named_parameters()):
            plain, sharp = values.detach().chunk(2)
            setattr(self.head, name, nn.Parameter(torch.lerp(plain, sharp, sharpness)))


class Critic(nn.Module):
    """Scores a face's regions as real or drawn, at two scales."""

    def __init__(self) -> None:
        super().__init__()
        widths = (4, 48, 96, 192, 256, 256)
        self.layers = nn.ModuleList(spectral_norm(nn.Conv2d(a, b, 4, 2, 1)) for a, b in pairwise(widths))
        self.near, self.far = nn.Conv2d(widths[3], 1, 3, padding=1), nn.Conv2d(widths[5], 1, 3, padding=1)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features = [pictures]
        for layer in self.layers:
            with torch.autocast(pictures.device.type, enabled=False):  # reading the weight works out its norm
                weight, bias = layer.weight, layer.bias
            features.append(functional.leaky_relu(functional.conv2d(features[-1], weight, bias, 2, 1), 0.2))
        return [self.near(features[3]).float(), self.far(features[5]).float()]


class Eye(nn.Module):
    """The first layers of an ImageNet VGG-16, whose features tell a blurred face from a sharp one."""

    STAGES = ((0, 2), (5, 7), (10, 12, 14), (17,))

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        with safe_open(weights, "pt") as stored:
            for numbers in self.STAGES:
                layers: list[nn.Module] = [nn.AvgPool2d(2)] if self.stages else []
                for number in numbers:
                    state = {name: stored.get_tensor(f"features.{number}.{name}") for name in ("weight", "bias")}
                    layers += [nn.Conv2d(*state["weight"].shape[1::-1], 3, padding=1), nn.ReLU(inplace=True)]
                    layers[-2].load_state_dict(state)
                self.stages.append(nn.Sequential(*layers))
        self.requires_grad_(False)

    def forward(self, real: Tensor, drawn: Tensor) -> Tensor:
        """How unlike two batches look. The first stage is left out: it sees little but pixels."""
        gaps = []
        for stage in self.stages:
            real, drawn = stage(real), stage(drawn)
            if stage is not self.stages[0]:
                gaps.append((drawn - real).abs().mean(dtype=torch.float32) / real.mean(dtype=torch.float32))
        return torch.stack(gaps).mean()
