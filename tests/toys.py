"""Envs as a user might write them. Each is quick to draw."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LOW, HIGH = np.array([0, -30], np.float32), np.array([4, 10], np.float32)


class Dot(gym.Env):
    """Its frames are not square, and its actions are neither centred nor of one scale."""

    metadata = {"render_modes": ("rgb_array",), "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Box(0, 1, (2,), np.float32)
    action_space = spaces.Box(LOW, HIGH)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(0.1, 0.9, 2)
        return self.observe()

    def step(self, action):
        assert self.action_space.contains(action)
        self.place = (self.place + 0.05 * self.direction(action)).clip(0, 1)
        observation, info = self.observe()
        return observation, float(self.place[0]), False, False, info

    def direction(self, action):
        return 2 * (action - LOW) / (HIGH - LOW) - 1

    def observe(self):
        return self.place.astype(np.float32), {}

    def render(self):
        frame = np.full((40, 60, 3), 255, np.uint8)
        x, y = np.rint(self.place * (50, 32)).astype(int)
        frame[y : y + 8, x : x + 10] = (200, 30, 30)
        return frame


class Keys(Dot):
    """Its actions are discrete, and do not start at 0."""

    action_space = spaces.Discrete(4, start=1)

    def direction(self, action):
        return np.array([(1, 0), (-1, 0), (0, 1), (0, -1)][action - 1])


class Camera(Dot):
    """It has no `render`, and no true state."""

    metadata = {}  # noqa: RUF012
    observation_space = spaces.Box(0, 255, (40, 60, 3), np.uint8)
    render = gym.Env.render

    def observe(self):
        return Dot.render(self), {}


class Told(Camera):
    def observe(self):
        return Dot.render(self), {"state": {"x": self.place[0], "y": self.place[1]}}


class Unseeded(Dot):
    def direction(self, action):
        return super().direction(action) + np.random.default_rng().normal(size=2)


def rightwards(observation):
    return np.array([4, -10], np.float32)


def same_side(state, goal):
    return (state[0] > 0.5) == (goal[0] > 0.5)
