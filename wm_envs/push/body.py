"""The ten numbers that hold one scene's physical state, and the pose that users see of them."""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.push.geometry import CENTRE

# The pusher's position and velocity; the block's centre of gravity and angle; and the velocity
# that the last contacts left to the block, without which a mid-push state would not replay.
PUSHER_X, PUSHER_Y, PUSHER_VX, PUSHER_VY, X, Y, ANGLE, VX, VY, SPIN = range(10)
BODY_SIZE = 10

TURN = 2 * math.pi


@kernel
def place(body: np.ndarray, pose: np.ndarray) -> None:
    """Put a scene at rest at [pusher x, pusher y, block x, block y, angle]."""
    body[:] = 0.0
    body[PUSHER_X], body[PUSHER_Y], body[ANGLE] = pose[0], pose[1], pose[4]
    body[X] = pose[2] - CENTRE * math.sin(pose[4])
    body[Y] = pose[3] + CENTRE * math.cos(pose[4])


@inline
def block_origin(body: np.ndarray) -> tuple[float, float]:
    """The block's position as Push-T reports it: the middle of the bar's outer edge."""
    return body[X] + CENTRE * math.sin(body[ANGLE]), body[Y] - CENTRE * math.cos(body[ANGLE])


@kernel
def write_pose(body: np.ndarray, pose: np.ndarray) -> None:
    """The inverse of `place`, with the angle in [0, 2π). 7 numbers add the pusher's velocity."""
    pose[0], pose[1] = body[PUSHER_X], body[PUSHER_Y]
    pose[2], pose[3] = block_origin(body)
    pose[4] = body[ANGLE] % TURN
    if pose[4] >= TURN:  # By rounding.
        pose[4] = 0.0
    if len(pose) == 7:
        pose[5], pose[6] = body[PUSHER_VX], body[PUSHER_VY]


@kernel
def narrow(poses: np.ndarray, out: np.ndarray) -> None:
    """Copy poses into float32 `out` (n, 5), where rounding must not take the angle to 2π."""
    for i in range(len(poses)):
        for j in range(5):
            out[i, j] = poses[i, j]
        if out[i, 4] >= TURN:
            out[i, 4] = 0.0
