"""The training loop that both networks share: seeded, resumable, on a CPU or a GPU."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from recovery.parallel import use_one_thread
from recovery.paths import WEIGHTS
from recovery.training.finder.studio import Studio
from recovery.training.muon import optimisers

REUSE = 4  # composing a picture costs more than learning from it, so each is shown this often, changed each time
REMEMBERED_STEPS = 300


@dataclass(frozen=True)
class Course:
    """What one network learns from: `sample` composes one example, and `losses` scores a batch of them."""

    name: str
    network: Callable[[], nn.Module]
    side: int
    batch: int
    sample: Callable[[Studio, np.random.Generator], tuple[np.ndarray, ...]]
    losses: Callable[..., dict[str, Tensor]]


class _Examples(Dataset):
    def __init__(self, course: Course, studio: Studio, seed: int, count: int) -> None:
        self.course, self.studio, self.seed, self.count = course, studio, seed, count

    def __getitem__(self, step: int) -> list[np.ndarray]:
        rng = np.random.default_rng([self.seed, step])
        examples = [self.course.sample(self.studio, rng) for _ in range(self.count)]
        return [np.stack(column) for column in zip(*examples, strict=True)]


def chance(like: Tensor, low: float, high: float, share: float = 1, otherwise: float = 0, channels: int = 1) -> Tensor:
    """For each picture of a batch, a uniform draw with probability `share`, else `otherwise`."""
    values = torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)
    return torch.where(torch.rand_like(values[:, :1]) < share, values, otherwise)


def develop(pixels: Tensor) -> Tensor:
    """From (n, 3, h, w) in 0..255 to the networks' scale, with random exposure, cast, greyness and fading."""
    pixels = (pixels / 255) ** chance(pixels, -0.45, 0.4, 0.6).exp()
    grey = pixels.mean(1, keepdim=True)
    pixels = torch.lerp(grey, pixels, chance(pixels, 0.5, 1.35) * chance(pixels, 0, 0, 0.12, 1))
    gain = chance(pixels, 0.86, 1.14, 0.6, 1, channels=3) * chance(pixels, 0.6, 1.25, 0.5, 1)
    fade = chance(pixels, 0, 0.6, 0.12)
    pixels = torch.addcmul(fade * chance(pixels, 0.4, 0.85), pixels, gain * (1 - fade))
    return (pixels.clamp_(0, 1) * (255 / 64) - 2).contiguous(memory_format=torch.channels_last)


def train(course: Course, argv: list[str]) -> None:
    """Train from the work folder's checkpoint, if there is one, and export the network as ONNX."""
    parser = argparse.ArgumentParser(prog=f"facemend train {course.name}")
    parser.add_argument("--work", type=Path, required=True, help="the folder of the steps `labels` and `props`")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="run the whole schedule within this time")
    parser.add_argument("--rate", type=float, default=6e-3)
    parser.add_argument("--batch", type=int, default=course.batch)
    parser.add_argument("--workers", type=int, default=1, help="processes that compose pictures")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--again", action="store_true", help="start a new schedule from the checkpoint's weights")
    args = parser.parse_args(argv)

    use_one_thread()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    network = course.network().to(device, memory_format=torch.channels_last)
    pair = optimisers(network)
    checkpoint, first, spent = args.work / f"{course.name}.pt", 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        network.load_state_dict(state["network"])
        if not args.again:
            for optimiser, stored in zip(pair, state["optimisers"], strict=True):
                optimiser.load_state_dict(stored)
            first, spent = state["step"], state["seconds"]

    def save(step: int) -> None:
        state = {"network": network.state_dict(), "optimisers": [one.state_dict() for one in pair], "step": step}
        torch.save(state | {"seconds": time.monotonic() - start}, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)

    fresh, start, step = max(args.batch // REUSE, 1), time.monotonic() - spent, first
    examples = _Examples(course, Studio(args.work), args.seed, fresh)
    memory: list[Tensor] = []
    loader = DataLoader(examples, None, sampler=range(first, args.steps), num_workers=args.workers)
    for step, columns in enumerate(loader, first + 1):
        progress = max(step / (args.steps + 1), (time.monotonic() - start) / 60 / args.minutes)
        if progress >= 1:
            break
        for group in (group for optimiser in pair for group in optimiser.param_groups):
            group["lr"] = args.rate * min((step - first) / 50, 1, 1.4 * (1 - progress))
        seen = step - first
        memory = memory or [c.new_empty((fresh * REMEMBERED_STEPS, *c.shape[1:]), device=device) for c in columns]
        for store, column in zip(memory, columns, strict=True):
            store[(seen - 1) % REMEMBERED_STEPS * fresh :][:fresh].copy_(column, non_blocking=True)
        chosen = torch.randint(min(seen, REMEMBERED_STEPS) * fresh, (args.batch,), device=device)
        losses = course.losses(network, *(store[chosen] for store in memory))
        network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        for optimiser in pair:
            optimiser.step()
        if step % 250 == 0:
            print(course.name, step, f"{progress:.0%}", {k: round(v.item(), 4) for k, v in losses.items()}, flush=True)
            save(step)
    save(step)
    _export(network.cpu().eval(), course, args.out)
    print(f"{course.name}: {step} steps of {args.batch}, written to {args.out}")


def _export(network: nn.Module, course: Course, out: Path) -> None:
    any_size = {"pixels": {2: "height", 3: "width"}} if course.name == "detector" else None
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, course.side, course.side),),
        str(out / f"{course.name}.onnx"),
        input_names=["pixels"],
        output_names=list(network.OUTPUTS),
        dynamic_axes=any_size,
        dynamo=False,
    )
