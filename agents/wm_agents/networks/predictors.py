"""The predictors that are neither recurrent nor a Transformer."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from wm_agents.networks.interface import check_flat, mean_square
from wm_agents.networks.mlp import Sizes, mlp


def _joined(latents: Tensor, actions: Tensor, width: int) -> Tensor:
    """Each latent, of any shape, in one row with its action."""
    inputs = torch.cat([latents.flatten(actions.ndim - 1), actions], dim=-1)
    if inputs.shape[-1] != width:
        raise ValueError(
            f"this predictor takes {width} numbers of latent and action, but got latents "
            f"{tuple(latents.shape)} and actions {tuple(actions.shape)}; networks.latent must "
            "be the count of a latent's numbers"
        )
    return inputs


class ResidualPredictor(nn.Module):
    """ẑ = z + f(z, action_scale × action)"""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.width, self.action_scale = sizes.latent + sizes.action_size, sizes.action_scale
        self.change = mlp(self.width, *sizes.hidden, sizes.latent)

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        inputs = _joined(latents, self.action_scale * actions, self.width)
        return latents + self.change(inputs).view(latents.shape)


class MotionPredictor(nn.Module):
    """ẑ = z + f(z, action, z less the latent before, the action before)

    A frame shows no velocity, but two do. Its memory is the latent and the action before, and a 1
    once there are any.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.widths = [sizes.latent, sizes.latent, sizes.action_size, 1]
        self.memory, self.action_scale = sum(self.widths[1:]), sizes.action_scale
        self.change = mlp(sum(self.widths) + sizes.action_size, *sizes.hidden, sizes.latent)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        check_flat(states, actions)
        latents, before, earlier, known = states.split(self.widths, -1)
        actions = self.action_scale * actions
        inputs = torch.cat([latents, known * (latents - before), earlier, known, actions], -1)
        following = latents + self.change(inputs)
        return torch.cat([following, latents, actions, torch.ones_like(known)], -1)


class AffinePredictor(nn.Module):
    """ẑ = K z + L action + b. K starts at I/2, between forgetting a mode and holding it."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.action_scale = sizes.action_scale
        self.linear = nn.Linear(sizes.latent + sizes.action_size, sizes.latent)
        with torch.no_grad():
            nn.init.eye_(self.linear.weight).div_(2)
            self.linear.bias.zero_()

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        inputs = _joined(latents, self.action_scale * actions, self.linear.in_features)
        return self.linear(inputs).float().view(latents.shape)


class LocalDynamics(NamedTuple):
    """z′ = (I + v rᵀ) z + shift, where shift = B u + o. Each is (..., k)."""

    v: Tensor
    r: Tensor
    shift: Tensor

    def __call__(self, latents: Tensor) -> Tensor:
        return latents + self.v * (self.r * latents).sum(-1, keepdim=True) + self.shift

    def divergence(self, current: Normal, following: Normal) -> Tensor:
        """KL(N(A μ + shift, A Σ Aᵀ) ‖ following), where `current` is N(μ, Σ)."""
        v, r, variance = self.v, self.r, current.variance
        diagonal = variance * (1 + 2 * v * r) + v * v * (r * r * variance).sum(-1, keepdim=True)
        error = (self(current.mean) - following.mean).square()
        terms = ((diagonal + error) / following.variance - 1) / 2
        terms = terms + (following.stddev / current.stddev).log()
        determinant = 1 + (v * r).sum(-1)
        return terms.sum(-1) - determinant.abs().clamp(min=1e-6).log()


class LocallyLinear(nn.Module):
    """E2C's: a network of z gives the A, B and o of z′ = A z + B u + o."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.action_scale = sizes.action_scale
        self.layers = mlp(sizes.latent, *sizes.hidden, sizes.latent * (3 + sizes.action_size))
        with torch.no_grad():
            for parameter in self.layers[-1].parameters():
                parameter.mul_(0.1)  # A starts near I, far from where its determinant is 0.

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.linearise(latents, actions)(latents)

    def linearise(self, latents: Tensor, actions: Tensor) -> LocalDynamics:
        outputs = self.layers(latents).unflatten(-1, (-1, latents.shape[-1]))
        v, r, offset = outputs[..., :3, :].float().unbind(-2)
        pushed = (outputs[..., 3:, :] * (self.action_scale * actions)[..., None]).sum(-2)
        return LocalDynamics(v, r, pushed + offset)


class Multiplicative(nn.Module):
    """Of Oh et al.: ẑ = z + g(f(z) ⊙ W action). The action scales the factors of the latent."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        half = (len(sizes.hidden) + 1) // 2
        self.action_scale = sizes.action_scale
        self.factors = mlp(sizes.latent, *sizes.hidden[:half])
        self.gains = nn.Linear(sizes.action_size, replace(sizes, hidden=sizes.hidden[:half]).width)
        self.change = mlp(*sizes.hidden[half - 1 :], sizes.latent)

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        # The 1 lets the latent move when the action is 0.
        gains = 1 + self.gains(self.action_scale * actions)
        return latents + self.change(self.factors(latents) * gains)


class Translator(nn.Module):
    """From a predicted state to the latent that its frame, seen alone, would have.

    Its error is taken on detached values, and so has no say in what the model keeps.
    """

    def __init__(self, sizes: Sizes, memory: int) -> None:
        super().__init__()
        self.latent = sizes.latent
        self.change = mlp(sizes.latent + memory, *sizes.hidden[-2:], sizes.latent)

    def forward(self, states: Tensor) -> Tensor:
        return states[..., : self.latent] + self.change(states)

    def error(self, states: Tensor, latents: Tensor) -> Tensor:
        return mean_square(self(states.detach()) - latents.detach()) / self.latent
