"""What is done with a trained model, on the device and on the CPU."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from wm_agents.actions import DiscreteActions
from wm_agents.agent import Agent
from wm_agents.device import CPU, mixed_precision
from wm_agents.distance import error_weights
from wm_agents.networks.transformer import Block, TransformerSettings
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import train
from wm_bench.gpu_check.finding import Difference, Finding, relative
from wm_bench.gpu_check.training import BRIEF, IN_BF16, Case
from wm_bench.measures import evidence

PLANNER = PlannerSettings(2, 32, 2, 4, 0.2, block=5, shrink=True, memory=1)
ALLOWED = 0.02
MANY = 70_000
"""Sequences at once, as a planner makes. One dimension of a CUDA grid ends at 65,535."""


def planning(case: Case, device: torch.device) -> Finding:
    """One model's latents, distance, saliency and plans."""
    model, next_batch = case.made()
    train(model, next_batch, BRIEF, CPU, iter)
    batch, results = next_batch(), []
    frames = batch.observations.numpy()
    for on in (device, CPU):
        agent = Agent(deepcopy(model), PLANNER, frames.shape[-2], 2, bf16=False).to(on)
        agent.weights = weights = error_weights(agent.model, [batch.to(on)], 0.1)
        assert weights is not None
        maps = evidence.saliencies(agent, frames[0, :2], case.data().median_frame())
        agents = {
            "cem": agent,
            "mppi": replace(agent, planner=replace(PLANNER, method="mppi")),
            "discrete": replace(agent, actions=DiscreteActions(2)),
        }
        # An eigenvector's sign is arbitrary, and the product has none.
        values = {"latents": agent.encode(frames), "distance": weights @ weights.T}
        plans = {name: _plans(own, frames) for name, own in agents.items()}
        results.append((values | {"saliency": maps}, plans))
    (values, plans), (true_values, true_plans) = results
    return Finding(
        {name: relative(values[name], true_values[name], ALLOWED) for name in values}
        | {name: _typical(plans[name], true_plans[name]) for name in plans}
    )


def attention(device: torch.device) -> Finding:
    """Over more sequences than some kernels take, with the mask of a Transformer predictor."""
    torch.manual_seed(0)
    block = Block(TransformerSettings(8, heads=1, head_width=8, hidden=8)).eval()
    tokens, mask = torch.randn(MANY, 3, 8), torch.ones(MANY, 1, 3, 3, dtype=torch.bool).tril()
    found = {}
    with torch.no_grad():
        # Less the tokens themselves, which a block passes on.
        expected = block(tokens, mask=mask) - tokens
        for name, bf16 in {"fp32": False, "bf16": True}.items():
            with mixed_precision(device, bf16):
                outputs = block.to(device)(tokens.to(device), mask=mask.to(device))
            allowed = ALLOWED * IN_BF16 if bf16 else ALLOWED
            found[name] = relative(outputs.cpu() - tokens, expected, allowed)
    return Finding(found)


def _plans(agent: Agent, frames: np.ndarray) -> np.ndarray:
    """(tasks, ·): two in a row, as the second starts from the first."""
    plans = [agent.plan({"pixels": seen, "goal": frames[-1]}) for seen in frames[:2]]
    return np.concatenate(plans).swapaxes(0, 1).reshape(frames.shape[1], -1)


def _typical(found: np.ndarray, expected: np.ndarray) -> Difference:
    """Of the median task. Rounding can change which samples are the best of a few."""
    each = [relative(*pair, ALLOWED).found for pair in zip(found, expected, strict=True)]
    return Difference(float(np.median(each)), ALLOWED)
