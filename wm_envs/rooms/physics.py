"""How the agent moves, as in stable-worldmodel's `TwoRoom-v1`.

A state is [x, y, the door's y], in pixels of the original's picture, with y pointing down.
"""

import numpy as np

from wm_envs.core.kernel import kernel

WIDTH = 224.0
LOW, HIGH = 21.0, 203.0
"""The agent's range."""
SPEED = 5.0
WALL = 112.0
CLEARANCE = 12.0
"""The agent's centre stays this far from the wall's, unless it is level with the door."""
DOOR = 49.0
"""The usual door's y."""
DOOR_HALF, DOOR_SLACK = 14.0, 1.75
LANDMARK = (168.0, 168.0)
"""The data's reward is minus the agent's distance from here, in widths of the scene."""


@kernel
def advance(state: np.ndarray, right: float, down: float) -> None:
    """One step, in place."""
    x = min(max(state[0] + SPEED * min(max(right, -1.0), 1.0), LOW), HIGH)
    y = min(max(state[1] + SPEED * min(max(down, -1.0), 1.0), LOW), HIGH)
    if not level_with_door(y, state[2]):
        if state[0] < WALL and x > WALL - CLEARANCE:
            x = WALL - CLEARANCE - 0.5
        elif state[0] >= WALL and x < WALL + CLEARANCE:
            x = WALL + CLEARANCE + 0.5
    state[0], state[1] = x, y


@kernel
def level_with_door(y: float, door: float) -> bool:
    return abs(y - door) <= DOOR_HALF + DOOR_SLACK


@kernel
def step(which: np.ndarray, actions: np.ndarray, states: np.ndarray) -> None:
    for i in range(len(which)):
        if which[i]:
            advance(states[i], actions[i, 0], actions[i, 1])


def data_rewards(states: np.ndarray) -> np.ndarray:
    return -np.linalg.norm(states[:, :2] - LANDMARK, axis=1) / WIDTH
