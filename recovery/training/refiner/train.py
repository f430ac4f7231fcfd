"""`facemend train refiner`: teach the refinement network, on one core. It is seeded and resumable."""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from recovery.parallel import use_one_thread
from recovery.restore.patch import HALF
from recovery.training.muon import Muon
from recovery.training.refiner.examples import Examples
from recovery.training.refiner.network import Refiner

BATCH, FRESH = 24, 4  # making an example costs more than learning from it, so only a few of a batch are new
REMEMBERED = 8000
RATE = 4e-3


def error(network: Refiner, examples: Tensor) -> Tensor:
    """Each example's weighted root-mean-square error."""
    planes, answer, weight = examples.permute(0, 3, 1, 2).split([12, 3, 1], 1)
    planes, answer, weight = (part.float() for part in (planes, answer, weight))
    squares = (weight * (network(planes) - answer) ** 2).sum((1, 2, 3))
    return (squares / (3 * weight.sum((1, 2, 3)) + 300) + 1e-4).sqrt()


def vary(examples: Tensor) -> Tensor:
    """The batch shifted and perhaps mirrored, so that an example is seldom shown alike twice."""
    moved = examples.roll(torch.randint(-1, 2, (2,)).tolist(), (1, 2))
    return moved.flip(2) if torch.rand(()) < 0.5 else moved


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train refiner", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder of the step `labels`")
    parser.add_argument("--out", type=Path, help="for refiner.onnx and the checkpoint; default: the work folder")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="run the rest of the schedule within this time")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    use_one_thread()
    torch.manual_seed(args.seed)
    network = Refiner().to(memory_format=torch.channels_last)
    average = copy.deepcopy(network).requires_grad_(False).eval()
    inner = {layer.weight for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)}
    optimisers = [
        Muon([weight for weight in network.parameters() if weight in inner], decay=0.1),
        torch.optim.Adam([weight for weight in network.parameters() if weight not in inner], betas=(0.9, 0.99)),
    ]
    parts, checkpoint, first = [network, average, *optimisers], (args.out or args.work) / "refiner.pt", 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    pairs = [[t for t in net.state_dict().values() if t.is_floating_point()] for net in (average, network)]
    examples, held_out = Examples(args.work, FRESH, args.seed), Examples(args.work, 200, 0, validation=True)
    check = torch.from_numpy(held_out[0])
    before, start, begun = error(Refiner().eval(), check).detach(), time.monotonic(), first / args.steps
    memory = torch.empty(REMEMBERED, HALF, HALF, 16, dtype=torch.float16)
    for step in range(first + 1, args.steps + 1):
        progress = max(step / args.steps, begun + (1 - begun) * (time.monotonic() - start) / 60 / args.minutes)
        made = (step - first) * FRESH
        memory[(made - FRESH) % REMEMBERED :][:FRESH] = torch.from_numpy(examples[step])
        network.zero_grad()
        error(network, vary(memory[torch.randint(min(made, REMEMBERED), (BATCH,))])).mean().backward()
        for optimiser, share in zip(optimisers, (1, 0.5), strict=True):
            for group in optimiser.param_groups:
                group["lr"] = share * RATE * min((step - first) / 200, 1.02 - progress)
            optimiser.step()
        get_ema_multi_avg_fn(0.99)(*pairs, None)
        if step % 250 == 0 or progress >= 1:
            gain = 20 * (before / error(average, check)).log10().mean()
            print(f"Step {step}, {progress:.0%}: {gain:+.2f} dB over the sketch on held-out faces", flush=True)
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
        if progress >= 1:
            break
    torch.onnx.export(average, (torch.zeros(1, 12, HALF, HALF),), checkpoint.with_suffix(".onnx"), dynamo=False)
    print(f"The network is {checkpoint.with_suffix('.onnx')}")
