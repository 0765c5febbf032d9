"""The encoders of frames. Each is a file with a function `build`, and is known by its name."""

from collections.abc import Callable

from torch import nn

from wm_agents.discovery import discover
from wm_agents.networks.encoders.request import Request

ENCODERS: dict[str, Callable[[Request], nn.Module]] = discover(__name__, "build")

__all__ = ["ENCODERS", "Request"]
