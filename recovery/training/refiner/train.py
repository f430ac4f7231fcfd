"""`facemend train refiner`: teach the refinement network. It is seeded and resumable, and runs on a CPU or a GPU."""

import argparse
import copy
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from recovery.parallel import use_one_thread
from recovery.restore.patch import HALF, SIDE
from recovery.restore.refine import INPUTS
from recovery.training.refiner.examples import Examples
from recovery.training.refiner.networks import WIDTHS, Critic, Refiner, contrast

REMEMBERED_STEPS = {"cpu": 500, "cuda": 15_000}  # whose examples may be shown again
CRITIC_FROM = 0.15  # of the schedule
ADVERSARIAL, MATCHING = 0.06, 1.0


class Learner(nn.Module):
    """Both networks, the running average of the refiner that is shipped, and their optimisers."""

    def __init__(self, widths: tuple[int, ...], device: torch.device) -> None:
        super().__init__()
        self.refiner, self.critic = Refiner(widths), Critic()
        self.average = copy.deepcopy(self.refiner).requires_grad_(False).eval()
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = [
            torch.optim.AdamW(self.refiner.parameters(), betas=(0.8, 0.99), weight_decay=0.02),
            torch.optim.AdamW(self.critic.parameters(), betas=(0.0, 0.99), weight_decay=0),
        ]
        self.pairs = [
            [t for t in net.state_dict().values() if t.is_floating_point()] for net in (self.average, self.refiner)
        ]

    def learn(self, batch: list[Tensor], rate: float, criticism: float) -> dict[str, Tensor]:
        """One step on a batch of `Examples`. `criticism`, from 0 to 1, scales the critic's say."""
        picture, guide, tone, truth = (t.contiguous(memory_format=torch.channels_last) for t in batch)
        self.optimisers[0].param_groups[0]["lr"], self.optimisers[1].param_groups[0]["lr"] = rate, rate / 3
        with torch.autocast("cuda", torch.bfloat16, enabled=picture.is_cuda):
            plain, sharp = self.refiner(picture, guide, tone).chunk(2, 1)
            unit, hole = contrast(tone), (1 - picture[:, 3:]) * (truth[:, 3:] > 0.99)
            # The face counts for more than its surroundings, and visible pixels a little, for the blending margin.
            weight = hole * (0.5 + functional.interpolate(guide[:, 3:4], scale_factor=2))
            weight = weight + 0.1 * functional.avg_pool2d(hole, 9, 1, 4) * picture[:, 3:] * (truth[:, 3:] > 0.99)
            weight = weight / (3 * weight.sum((1, 2, 3), keepdim=True) + 1000)
            errors = [(drawn - truth[:, :3]) / unit for drawn in (plain, sharp)]
            losses = {
                "rms": ((weight * errors[0] ** 2).sum((1, 2, 3)) + 1e-5).sqrt().mean(),
                "l1": (weight * errors[1].abs()).sum((1, 2, 3)).mean(),
            }
            if criticism:
                real, fake = (
                    torch.cat([(face - tone * truth[:, 3:]) / unit, hole], 1)
                    for face in (truth[:, :3], torch.lerp(truth[:, :3], sharp, hole))
                )
                losses |= {name: criticism * loss for name, loss in self._criticise(real, fake, hole).items()}
        self._descend(self.optimisers[0], torch.stack(list(losses.values())).sum(), self.refiner)
        get_ema_multi_avg_fn(0.997 if picture.is_cuda else 0.99)(*self.pairs, None)
        return losses

    def _criticise(self, real: Tensor, fake: Tensor, hole: Tensor) -> dict[str, Tensor]:
        """Teach the critic with a hinge loss, then return what it holds against the drawn faces."""
        scores, features = self.critic(torch.cat([real, fake.detach()]))
        areas = [functional.adaptive_avg_pool2d(hole, score.shape[2:]) for score in scores]
        areas = [area / (area.sum() + 1) for area in areas]
        hinges = [functional.relu(1 - s[: len(real)]) + functional.relu(1 + s[len(real) :]) for s in scores]
        hinge = torch.stack([(h * area).sum() for h, area in zip(hinges, areas, strict=True)]).mean()
        with torch.autocast("cuda", enabled=False):
            self._descend(self.optimisers[1], hinge, self.critic)
        torch.clear_autocast_cache()  # it holds the critic's weights of before that step
        verdicts, drawn = self.critic(fake)
        wanted = [feature[: len(real)].detach() for feature in features]
        gaps = [(a - b).abs().mean() / b.abs().mean() for a, b in zip(drawn, wanted, strict=True)]
        fooling = [(functional.softplus(-v) * area).sum() for v, area in zip(verdicts, areas, strict=True)]
        return {
            "adversarial": ADVERSARIAL * torch.stack(fooling).sum(),
            "matching": MATCHING * torch.stack(gaps).float().mean(),
            "hinge": hinge.detach(),
        }

    @staticmethod
    def _descend(optimiser: torch.optim.Optimizer, loss: Tensor, network: nn.Module) -> None:
        parameters = list(network.parameters())
        optimiser.zero_grad()
        loss.backward(inputs=parameters)
        nn.utils.clip_grad_norm_(parameters, 2)
        optimiser.step()


def vary(batch: list[Tensor]) -> list[Tensor]:
    """The batch from 0 to 1, tinted, shifted and perhaps mirrored, so that an example is never shown alike twice."""
    picture, guide, tone, truth = (planes / 255 for planes in batch)
    gain = (0.04 * torch.randn_like(tone) + 0.1 * torch.randn_like(tone[:, :1])).exp()
    for colours in (picture[:, :3], guide[:, :3], guide[:, 4:7], tone, truth[:, :3]):
        colours *= gain
    down, across, mirror = *torch.randint(-1, 2, (2,)).tolist(), torch.rand(()) < 0.5
    moved = [t.roll((k * down, k * across), (2, 3)) for t, k in ((picture, 2), (guide, 1), (tone, 0), (truth, 2))]
    return [planes.flip(3) for planes in moved] if mirror else moved


def export(refiner: Refiner, sharpness: float, path: Path) -> None:
    refiner = copy.deepcopy(refiner).cpu().eval()
    refiner.settle(sharpness)
    blank = (torch.zeros(1, 4, SIDE, SIDE), torch.zeros(1, 8, HALF, HALF), torch.zeros(1, 3, 1, 1))
    torch.onnx.export(refiner, blank, str(path), input_names=list(INPUTS), output_names=["face"], dynamo=False)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train refiner", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder of the step `labels`")
    parser.add_argument("--out", type=Path, help="for refiner.onnx and the checkpoint; default: the work folder")
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="run the whole schedule within this time")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--rate", type=float, default=1.5e-3)
    parser.add_argument("--widths", type=int, nargs=5, default=WIDTHS)
    parser.add_argument("--criticism", type=float, default=1, help="scales the critic's say; 0 trains without one")
    parser.add_argument("--sharpness", type=float, default=1, help="0 exports the least-error picture, 1 the sharp one")
    parser.add_argument("--workers", type=int, default=1, help="processes that make examples")
    parser.add_argument("--reuse", type=int, default=4, help="how often an example is shown; making one costs much")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    use_one_thread()
    torch.manual_seed(args.seed)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learner, checkpoint = Learner(tuple(args.widths), device), (args.out or args.work) / "refiner.pt"
    first, spent = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        learner.load_state_dict(state["networks"])
        for optimiser, stored in zip(learner.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(stored)
        first, spent = state["step"], state["seconds"]

    def save(step: int) -> None:
        state = {"networks": learner.state_dict(), "optimisers": [each.state_dict() for each in learner.optimisers]}
        torch.save(state | {"step": step, "seconds": time.monotonic() - start}, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)

    fresh, start, step = max(args.batch // args.reuse, 1), time.monotonic() - spent, first
    examples: Any = Examples(args.work, fresh, args.seed)
    steps, kept = range(first, args.steps), REMEMBERED_STEPS[device.type]
    memory: list[Tensor] = []
    loader = DataLoader(examples, None, sampler=steps, num_workers=args.workers, pin_memory=device.type == "cuda")
    for step, columns in enumerate(loader, first + 1):
        progress = max(step / (args.steps + 1), (time.monotonic() - start) / 60 / args.minutes)
        if progress >= 1:
            break
        seen = step - first
        memory = memory or [c.new_empty((fresh * kept, *c.shape[1:]), device=device) for c in columns]
        for store, column in zip(memory, columns, strict=True):
            store[(seen - 1) % kept * fresh :][:fresh].copy_(column, non_blocking=True)
        chosen = torch.randint(min(seen, kept) * fresh, (args.batch,), device=device)
        rate = args.rate * min(seen / 100, 1, 0.03 + 1.3 * (1 - progress))
        criticism = args.criticism * float(np.clip(10 * (progress - CRITIC_FROM), 0, 1))
        losses = learner.learn(vary([store[chosen] for store in memory]), rate, criticism)
        if step % 500 == 0:
            print(step, f"{progress:.0%}", {name: round(loss.item(), 3) for name, loss in losses.items()}, flush=True)
            save(step)
    save(step)
    export(learner.average, args.sharpness, checkpoint.with_suffix(".onnx"))
    print(f"{step} steps of {args.batch}. The network is {checkpoint.with_suffix('.onnx')}")
