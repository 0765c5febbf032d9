"""The world model of Dreamer (Hafner et al., 2020), simplified and in full."""

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.gaussian import divergence_between, prior_divergence
from wm_agents.networks.interface import FullNetworks, mean_square
from wm_agents.networks.mlp import mlp
from wm_agents.networks.predictors import Translator
from wm_agents.networks.recurrent import StateSpaceModel
from wm_agents.objectives.base import Listing, Objective, replace_latent


class Dreamer(Objective):
    """‖D z − x‖² / 2σ² + (β/2) ‖ẑ − z′‖²

    A mode scores p/σ² − β (1 − a): its size, less a charge for its surprise.
    """

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = self.transitions(batch)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations[:-1]),
            "consistency": self.settings.beta / 2 * mean_square(predicted - following),
        }


class FullDreamer(Objective):
    """‖D s − x‖² / 2σ² + (R s − r)² / 2 + β max(KL(q(z | h, x) ‖ p(z | h)), free nats)

    The state s is z, drawn from the posterior q, and the memory h. A window starts from h = 0,
    where the prior is N(0, I). Data without rewards leave the reward head untrained.

    A goal image has no past, so a predicted state is translated before it is compared with one.
    """

    filters = True
    predictor: StateSpaceModel

    def build(self, networks: FullNetworks) -> None:
        sizes = networks.sizes
        self.encoder = networks.gaussian_encoder()
        self.predictor = StateSpaceModel(sizes)
        self.decoder = networks.decoder(sizes.latent + sizes.recurrent)
        self.reward_head = mlp(sizes.latent + sizes.recurrent, sizes.width, 1)
        self.translator = Translator(sizes, sizes.recurrent)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        embedded, settings = self.encoder(batch.observations), self.settings
        memory = embedded.new_zeros(embedded.shape[1], self.memory)
        posterior = self.predictor.observe(memory, embedded[0])
        latents = posterior.rsample()
        filtered, imagined = [torch.cat([latents, memory], -1)], []
        divergence = prior_divergence(posterior)
        for action, seen in zip(batch.actions, embedded[1:], strict=True):
            prior, memory = self.predictor.imagine(latents, memory, action)
            posterior = self.predictor.observe(memory, seen)
            latents = posterior.rsample()
            divergence = divergence + divergence_between(posterior, prior).sum(-1).mean()
            filtered.append(torch.cat([latents, memory], -1))
            imagined.append(torch.cat([prior.mean, memory], -1))

        states = torch.stack(filtered)
        with torch.no_grad():
            alone = self._alone(embedded[1:])
        terms = {
            "reconstruction": self.decoding_error(states, batch.observations),
            "consistency": settings.beta * (divergence / len(states)).clamp(min=settings.free_nats),
            "translation": self.translator.error(torch.stack(imagined), alone),
        }
        if batch.rewards is not None:
            errors = self.reward_head(states[1:])[..., 0] - batch.rewards
            terms["reward"] = settings.reward * errors.square().mean() / 2
        return terms

    def encode(self, observations: Tensor) -> Tensor:
        return self.start(self._alone(self.encoder(observations)))

    def correct(self, states: Tensor, observations: Tensor) -> Tensor:
        posterior = self.predictor.observe(states[..., -self.memory :], self.encoder(observations))
        return replace_latent(states, posterior.mean)

    def expect(self, states: Tensor) -> Tensor:
        return self.translator(states)

    def _alone(self, embedded: Tensor) -> Tensor:
        memory = embedded.new_zeros(*embedded.shape[:-1], self.memory)
        return self.predictor.observe(memory, embedded).mean


OBJECTIVE = Listing(
    "Dreamer", Dreamer, FullDreamer, lacks="no recurrent state, and no sampled latent"
)
