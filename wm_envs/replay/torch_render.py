"""The border and the patch in torch, for training batches on a GPU. Importing this loads torch."""

from torch import Tensor, nn

from wm_envs.patch_look import GREY
from wm_envs.replay.framing import Framing
from wm_envs.torch_render import TorchPatch


class TorchFraming(nn.Module):
    """Gives exactly what `framing` gives, on the device that it is moved to."""

    def __init__(self, framing: Framing) -> None:
        super().__init__()
        self.size, self.border, self.patch = (
            framing.size,
            framing.border,
            TorchPatch(*framing.patch),
        )

    def forward(self, pictures: Tensor, colours: Tensor) -> Tensor:
        """uint8 pictures (..., side, side, 3) and colours (..., 3) as (..., size, size, 3)."""
        frames = pictures.new_full((*pictures.shape[:-3], self.size, self.size, 3), GREY)
        frames[..., self.border : -self.border, self.border : -self.border, :] = pictures
        self.patch(frames.view(-1, self.size, self.size, 3), colours)
        return frames
