"""`facemend train refiner`: teach the refinement network. It is seeded and resumable, and runs on a CPU or a GPU."""

import argparse
import copy
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor
from torch.utils.data import DataLoader

from recovery.parallel import use_one_thread
from recovery.restore.patch import HALF, SIDE
from recovery.restore.refine import INPUTS
from recovery.training.refiner.examples import Examples
from recovery.training.refiner.learner import Learner, Step, recorded
from recovery.training.refiner.networks import Refiner

REMEMBERED_STEPS = {"cpu": 500, "cuda": 6000}  # whose examples may be shown again
CRITIC_FROM = 0.15  # of the schedule
EYE = ("timm/vgg16.tv_in1k", "model.safetensors")


def vary(batch: list[Tensor]) -> list[Tensor]:
    """The batch from 0 to 1, tinted, noisy, shifted and perhaps mirrored, so that no example is shown alike twice."""
    picture, guide, tone, truth = (planes / 255 for planes in batch)
    gain = (0.04 * torch.randn_like(tone) + 0.1 * torch.randn_like(tone[:, :1])).exp()
    for colours in (picture[:, :3], guide[:, :3], guide[:, 4:7], tone, truth[:, :3]):
        colours *= gain
    picture[:, :3] += 0.03 * torch.rand_like(tone[:, :1]) ** 4 * torch.randn_like(picture[:, :3]) * picture[:, 3:]
    down, across, mirror = *torch.randint(-1, 2, (2,)).tolist(), torch.rand(()) < 0.5
    moved = [t.roll((k * down, k * across), (2, 3)) for t, k in ((picture, 2), (guide, 1), (tone, 0), (truth, 2))]
    return [(planes.flip(3) if mirror else planes).contiguous(memory_format=torch.channels_last) for planes in moved]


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
    parser.add_argument("--rate", type=float, default=2e-3)
    parser.add_argument("--eye", type=Path, metavar="FILE", help=f"VGG-16's weights; default: {EYE[0]} from the hub")
    parser.add_argument(
        "--sharpness",
        type=float,
        default=1,
        help="1 exports the sharp picture; 0 the least-error one, which is far quicker to learn",
    )
    parser.add_argument("--workers", type=int, default=1, help="processes that make examples")
    parser.add_argument("--reuse", type=int, default=5, help="how often an example is shown; making one costs much")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    use_one_thread()
    torch.manual_seed(args.seed)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learner = Learner(args.eye or Path(hf_hub_download(*EYE)) if args.sharpness else None, device)
    checkpoint = (args.out or args.work) / "refiner.pt"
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
    loader = DataLoader(examples, None, sampler=steps, num_workers=args.workers, prefetch_factor=4)
    learn: Step = learner.learn
    for step, columns in enumerate(loader, first + 1):
        progress = max(step / (args.steps + 1), (time.monotonic() - start) / 60 / args.minutes)
        if progress >= 1:
            break
        seen = step - first
        memory = memory or [c.new_empty((fresh * kept, *c.shape[1:]), device=device) for c in columns]
        for store, column in zip(memory, columns, strict=True):
            store[(seen - 1) % kept * fresh :][:fresh].copy_(column)
        chosen = torch.randint(min(seen, kept) * fresh, (args.batch,), device=device)
        rate = args.rate * min(seen / 200, 1, 0.02 + 1.3 * (1 - progress))
        criticism = float(np.clip(10 * (progress - CRITIC_FROM), 0, 1))
        schedule = [torch.full((), value, dtype=torch.float32, device=device) for value in (rate, criticism)]
        batch = [*vary([store[chosen] for store in memory]), *schedule]
        if seen == 1 and device.type == "cuda":
            learn = recorded(learn, *batch)
        losses = learn(*batch)
        if step % 1000 == 0:
            print(step, f"{progress:.0%}", {name: round(loss.item(), 3) for name, loss in losses.items()}, flush=True)
            if not losses["plain"].isfinite():
                raise SystemExit("The training diverged. Lower --rate, and run it again.")
            save(step)
    save(step)
    export(learner.average, args.sharpness, checkpoint.with_suffix(".onnx"))
    print(f"{step} steps of {args.batch}. The network is {checkpoint.with_suffix('.onnx')}")
