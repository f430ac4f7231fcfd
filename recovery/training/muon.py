"""Muon (Jordan and others, 2024): momentum with orthogonal steps. It learns more from each picture than Adam.

PyTorch's own takes no convolution weights, and works in bfloat16, which many CPUs only emulate.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.92


def _orthogonal(matrices: Tensor) -> Tensor:
    """Bring the singular values of (n, rows, columns) near 1, by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of Adam's, so that one rate serves both."""

    def __init__(self, banks: list[nn.Parameter], decay: float = 0.04) -> None:
        by_shape = defaultdict(list)
        for bank in banks:
            by_shape[bank.shape].append(bank)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0.0, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            banks, rate = group["params"], group["lr"]
            gradients = torch.stack([bank.grad for bank in banks]).flatten(2)
            mean = self.state[banks[0]].setdefault("mean", torch.zeros_like(gradients)).lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonal(gradients.lerp(mean, MOMENTUM)) * (0.2 * rate * max(gradients.shape[1:]) ** 0.5)
            for bank, update in zip(banks, updates, strict=True):
                bank.mul_(1 - rate * group["decay"]).sub_(update.reshape(bank.shape))


def optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the filter banks, and Adam for the rest: depthwise filters, narrow heads, scales and biases."""
    banks = [p for p in network.parameters() if p.ndim > 1 and min(len(p), p[0].numel()) >= 16]
    rest = [p for p in network.parameters() if not any(p is bank for bank in banks)]
    return [Muon(banks), torch.optim.Adam(rest, betas=(0.9, 0.98), fused=True)]
