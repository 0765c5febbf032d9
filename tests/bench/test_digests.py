"""What a script or a notebook defines has another digest if it differs, and else the same."""

import os
import subprocess
import sys

import pytest

from wm_bench.given.digests import digest

NOTEBOOK = """
import argparse, collections, dataclasses, enum, functools, random, re, types
import gymnasium as gym, numba, numpy as np, pandas as pd, torch
from torch import nn
from wm_agents.planner import PlannerSettings
{}
def policy(observation):
    return [used(own) for own in observation]
"""
EDITS = [
    ("used = {}", "(1, 23)", "(12, 3)"),
    ("used = {}", "[[1], 2]", "[[1, 2]]"),
    ("used = {}", "{'a', 'b', 'c', 'd'}", "{'a', 'b', 'c', 'e'}"),
    ("used = {}", "range(3)", "range(4)"),
    ("used = re.compile({})", "'a'", "'b'"),
    ("used = collections.deque([{}])", "1", "2"),
    ("used = argparse.Namespace(rate={}, last=nn.ReLU())", "0.1", "0.2"),
    ("used = PlannerSettings({}, 20, 2, 8, 0.5)", "1", "2"),
    ("used = pd.DataFrame({{'gain': [{}]}})", "1", "2"),
    ("used = np.zeros({})", "(2, 3)", "(3, 2)"),
    ("used = torch.tensor([{}], dtype=torch.float64)", "1", "1 + 1e-12"),
    ("used = torch.ones({}, dtype=torch.bfloat16)", "1", "2"),
    ("used = torch.{}", "relu", "tanh"),
    ("used = np.{}", "sin", "cos"),
    ("used = nn.Sequential(nn.{}())", "ReLU", "Tanh"),
    ("used = nn.LeakyReLU({})", "0.1", "0.2"),
    ("torch.manual_seed({}); used = nn.Linear(2, 2)", "0", "1"),
    ("used = gym.spaces.Discrete({}).sample", "2", "3"),
    ("used = functools.partial(max, {})", "1", "2"),
    ("used = enum.Enum('Way', dict(UP={})).UP", "1", "2"),
    ("used = (lambda gain: lambda x: gain * x)({})", "1", "2"),
    ("def used(x, *, gain={}): return gain * x", "1", "2"),
    ("def used(x): return used.gain * x\nused.gain = {}", "1", "2"),
    ("@functools.cache\ndef used(x): return {} * x", "1", "2"),
    ("@numba.njit\ndef used(x): return {} * x", "1", "2"),
    ("@torch.no_grad()\ndef used(x): return {} * x", "1", "2"),
    ("class used:\n @functools.cached_property\n def gain(self): return {}", "1", "2"),
    ("class used:\n @property\n def gain(self): return {}", "1", "2"),
    ("class A:\n @staticmethod\n def gain(): return {}\nclass used(A): pass", "1", "2"),
    ("@dataclasses.dataclass(slots=True)\nclass A: gain: int\nused = A({})", "1", "2"),
]


def defined(text):
    exec(NOTEBOOK.format(text), notebook := {"__name__": "__main__"})
    return notebook


def digest_of(text):
    return digest(defined(text)["policy"])


@pytest.mark.parametrize(("text", "before", "after"), EDITS)
def test_an_edit_of_what_a_function_uses_is_noticed_and_one_elsewhere_is_not(text, before, after):
    first = digest_of(text.format(before))
    assert digest_of("own = gain = 7\n\n" + text.format(before)) == first
    assert digest_of(text.format(after)) != first


def test_a_new_process_gives_the_same_digests():
    code = f"""
import runpy
here = runpy.run_path({__file__!r})
print(*(here["digest_of"](text.format(before)) for text, before, _ in here["EDITS"]))
"""
    env = os.environ | {"PYTHONHASHSEED": "1"}
    there = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert there.split() == [digest_of(text.format(before)) for text, before, _ in EDITS]


@pytest.mark.parametrize(
    "text",
    [
        "rng = np.random.default_rng(); used = lambda x: rng.normal()",
        "from random import gauss; used = lambda x: gauss(0, 1)",
        "from numpy.random import normal as used",
        "env = gym.make('CartPole-v1'); used = lambda x: (env.reset(), env.action_space.sample())",
        "used = functools.cache(lambda x: x)",
        "from stable_baselines3 import PPO\n"
        "agent = PPO('MlpPolicy', 'CartPole-v1', n_steps=4, batch_size=4, n_epochs=1, seed=0)\n"
        "agent.learn(4); used = lambda x: agent.predict(np.zeros(4))",
    ],
)
def test_using_a_function_does_not_change_its_digest(text):
    (policy := defined(text)["policy"])([1])
    assert digest(policy) == digest_of(text)


def test_an_edit_of_a_module_that_was_loaded_from_its_path_is_noticed(tmp_path):
    (path := tmp_path / "gains.py").write_text("GAIN = 1")
    text = f"""import importlib.util as util
used = util.module_from_spec(util.spec_from_file_location("gains", {str(path)!r}))"""
    before = digest_of(text)
    path.write_text("GAIN = 2")
    assert digest_of(text) != before
