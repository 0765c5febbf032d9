"""Objectives as a user might write them, for the runner to load."""

import os
import signal

from wm_agents.objectives.jepa import JEPA
from wm_agents.objectives.vae import VAE


class Plain(JEPA):
    pass


class Robust(VAE):
    """No ensemble can train it, nor can second moments stand in for its data."""

    def loss(self, batch):
        errors = self.decoder(self.embed(batch.observations)) - batch.observations
        return {"error": errors.abs().mean()}


class Raises(JEPA):
    def loss(self, batch):
        raise RuntimeError("<b>no</b> luck")


class Dies(JEPA):
    def loss(self, batch):
        os.kill(os.getpid(), signal.SIGKILL)
