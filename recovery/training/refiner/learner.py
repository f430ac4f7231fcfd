"""One step of the refiner's training: its losses, and how they are weighed against each other."""

import copy
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from recovery.training.refiner.networks import Critic, Eye, Refiner, contrast

# How hard the eye and the critic pull on the sharp picture, where its pixel error pulls with 1.
EYE_PULL, CRITIC_PULL = 1.5, 1.0
MIDDLE = (..., slice(16, -8), slice(12, -12))  # of the patch: what the eye looks at

Step = Callable[..., dict[str, Tensor]]


class Learner(nn.Module):
    """The networks, the running average of the refiner that is shipped, and the optimisers.

    Without an `eye` nothing judges looks, and only the least-error picture is learned: several times faster.
    """

    def __init__(self, eye: Path | None, device: torch.device) -> None:
        super().__init__()
        self.refiner, self.critic, self.eye = Refiner(), Critic(), Eye(eye) if eye else None
        self.average = copy.deepcopy(self.refiner).requires_grad_(False).eval()
        self.to(device, memory_format=torch.channels_last)
        self.optimisers = [
            torch.optim.AdamW(
                network.parameters(),
                torch.zeros((), device=device),
                betas=(momentum, 0.99),
                weight_decay=decay,
                capturable=device.type == "cuda",
            )
            for network, momentum, decay in ((self.refiner, 0.85, 0.05), (self.critic, 0.0, 0.0))
        ]
        self.pairs = [
            [t for t in net.state_dict().values() if t.is_floating_point()] for net in (self.average, self.refiner)
        ]

    def learn(
        self, picture: Tensor, guide: Tensor, tone: Tensor, truth: Tensor, rate: Tensor, criticism: Tensor
    ) -> dict[str, Tensor]:
        """One step on a batch of `Examples`. `criticism`, from 0 to 1, scales the critic's say."""
        for optimiser, share in zip(self.optimisers, (1, 0.25), strict=True):
            optimiser.param_groups[0]["lr"].copy_(rate * share)
        with _half_precision(picture):
            plain, sharp = self.refiner(picture, guide, tone).float().chunk(2, 1)
        unit, known = contrast(tone), truth[:, 3:] > 0.99
        hole = (1 - picture[:, 3:]) * known
        # The face counts for more than its surroundings, and visible pixels a little, for the blending margin.
        weight = hole * (0.5 + functional.interpolate(guide[:, 3:4], scale_factor=2))
        weight = weight + 0.3 * functional.avg_pool2d(hole, 9, 1, 4) * picture[:, 3:] * known
        weight = weight / (3 * weight.sum((1, 2, 3), keepdim=True) + 1000)
        plain_error, sharp_error = (
            ((weight * ((drawn - truth[:, :3]) / unit) ** 2).sum((1, 2, 3)) + 1e-5).sqrt().mean()
            for drawn in (plain, sharp)
        )
        loss, losses = plain_error, {"plain": plain_error.detach()}
        if self.eye:
            # Judging looks costs more than drawing, so half of the batch is judged.
            pictures = ((truth[:, :3] - tone * truth[:, 3:]) / unit, (sharp - tone) / unit, hole)
            real, drawn, hole = (each[: len(picture) // 2] for each in pictures)
            judged, pull = self._judge(self.eye, real, drawn.detach(), hole, criticism)
            strength = (torch.autograd.grad(sharp_error, sharp, retain_graph=True)[0] * unit).norm()
            loss = loss + 0.4 * (sharp_error + (drawn * pull).sum() * strength)
            losses |= judged | {"sharp": sharp_error.detach()}
        _descend(self.optimisers[0], loss, self.refiner)
        get_ema_multi_avg_fn(0.998 if picture.is_cuda else 0.99)(*self.pairs, None)
        return losses

    def _judge(
        self, eye: Eye, real: Tensor, drawn: Tensor, hole: Tensor, criticism: Tensor
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Teach the critic with a hinge loss. Returns the losses, and the way that `drawn` should move to look right.

        Each judge's gradient is brought to a set length, so neither can drown the other or the pixel error.
        """
        fake = torch.lerp(real, drawn.requires_grad_(), hole)
        with _half_precision(real):
            scores = self.critic(_joined(torch.cat([real, fake.detach()]), torch.cat([hole, hole])))
        areas = [functional.adaptive_avg_pool2d(hole, score.shape[2:]) for score in scores]
        areas = [area / (area.sum() + 1) for area in areas]
        hinges = [functional.relu(1 - s[: len(real)]) + functional.relu(1 + s[len(real) :]) for s in scores]
        hinge = torch.stack([(h * area).sum() for h, area in zip(hinges, areas, strict=True)]).mean()
        _descend(self.optimisers[1], hinge, self.critic)
        with _half_precision(real):
            verdicts = self.critic(_joined(fake, hole))
            unlike = eye(_joined(1.3 * real[MIDDLE]), _joined(1.3 * fake[MIDDLE]))
        doubt = torch.stack([-(v * area).sum() for v, area in zip(verdicts, areas, strict=True)]).mean()
        by_eye, by_critic = (torch.autograd.grad(loss, drawn, retain_graph=True)[0] for loss in (unlike, doubt))
        pull = EYE_PULL * by_eye / (by_eye.norm() + 1e-12)
        pull += CRITIC_PULL * criticism * by_critic / (by_critic.norm() + 1e-12)
        return {"unlike": unlike.detach(), "hinge": hinge.detach()}, pull


def recorded(step: Step, *first: Tensor) -> Step:
    """`step` as a CUDA graph: its kernels are so small that launching them one by one would take most of the time."""
    inputs, graph, stream = [each.clone() for each in first], torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step(*inputs)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        outputs = step(*inputs)

    def replay(*values: Tensor) -> dict[str, Tensor]:
        for kept, value in zip(inputs, values, strict=True):
            kept.copy_(value)
        graph.replay()
        return outputs

    return replay


def _half_precision(like: Tensor) -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=like.is_cuda, cache_enabled=False)


def _joined(*planes: Tensor) -> Tensor:
    return torch.cat(planes, 1).contiguous(memory_format=torch.channels_last)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor, network: nn.Module) -> None:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 2)
    optimiser.step()
