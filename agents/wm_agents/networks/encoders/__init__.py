"""The encoders of frames. Each is a file with a function `build`, and is known by its name."""

from collections.abc import Callable

from torch import nn

from wm_agents.discovery import discover
from wm_agents.networks.encoders.spec import EncoderSpec

ENCODERS: dict[str, Callable[[EncoderSpec], nn.Module]] = discover(__name__, "build")
