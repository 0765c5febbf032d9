import runpy
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_agents.stable_worldmodel import CostModel, PastActions
from wm_bench import worlds
from wm_bench.cell import Worker
from wm_bench.cli import main
from wm_bench.pixels import training
from wm_envs import user_code
from wm_envs.nuisance import Patch

EXAMPLE = Path(__file__).parents[2] / "examples" / "stable_worldmodel_solver.py"
SIZE = 18


class Recorder:
    """Its latent is a frame's first two values, and each prediction adds the last action."""

    def __init__(self):
        self.actions, self.encoded = [], 0

    def encode(self, frames):
        self.encoded += len(frames)
        return frames[..., 0, 0, :2].float()

    def predict(self, latents, actions):
        self.actions.append(actions)
        return latents + actions[..., -2:]


def agent(memory=0, **fields):
    planner = PlannerSettings(2, 8, 1, 2, 0.5, block=3, memory=memory)
    return Agent(Recorder(), planner, SIZE, 2, **fields)


def info(start, goal, size=SIZE):
    shape = (1, 2, 1, size, size, 3)
    values = {"pixels": start, "goal": goal}
    return {name: torch.full(shape, value, dtype=torch.uint8) for name, value in values.items()}


def run_example(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), *map(str, arguments)])
    runpy.run_path(str(EXAMPLE))
    return float(capsys.readouterr().out.split("success: ")[-1].strip("%\n"))


@pytest.mark.slow
def test_the_example_solves_the_arms_tasks_with_two_solvers(swm, tmp_path, monkeypatch, capsys):
    path = tmp_path / "arm.safetensors"
    main(["train", "--world=reacher", f"--out={path}", "--set", "training.steps=1200"])
    for solver in ("CEMSolver", "MPPISolver"):
        assert run_example(monkeypatch, capsys, path, solver) > 50  # Random actions solve 8%.


def test_the_cost_is_the_weighted_distance_after_clipped_actions():
    model = CostModel(agent(weights=torch.tensor([[2.0, 0.0], [1.0, 1.0]])))
    plans = torch.zeros(1, 2, 2, 6)
    plans[0, 1, :, -2:] = torch.tensor([[5.0, 0.5], [1.0, 0.5]])
    # The differences are (−3, −3) and (−1, −2).
    assert model.get_cost(info(4, 7), plans).tolist() == [[9**2 + 3**2, 4**2 + 2**2]]


def test_a_solver_gives_the_model_the_actions_that_the_env_took(swm):
    ours = agent(memory=1)
    solver = swm.solver.CEMSolver(CostModel(ours), num_samples=4, n_steps=2, topk=2, var_scale=2)
    world = swm.World(
        "NuisancePushGoal-v0",
        num_envs=1,
        add_pixels=False,
        pre_wrappers=[lambda env: PastActions(env, ours)],
        size=SIZE,
    )
    policy = swm.policy.WorldModelPolicy(solver, swm.PlanConfig(2, 1, action_block=3))
    world.set_policy(policy)
    world.reset(seed=0)
    taken = []
    for _ in range(4):
        taken.append(policy.get_action(world.infos))
        world.envs.step(taken[-1])
    seen = ours.model.actions  # Two plans, of two iterations, of two predictions.
    assert (len(seen), ours.model.encoded) == (8, 4)
    assert not seen[0][..., :6].any()
    assert torch.equal(seen[1][..., :6], seen[0][..., 6:])
    assert seen[4][0, 1, :6].numpy() == pytest.approx(np.clip(taken[:3], -1, 1).ravel())


def test_past_actions_are_forgotten_at_a_reset():
    env = PastActions(gym.make("NuisancePushGoal-v0", size=SIZE), agent(memory=1))
    env.reset(seed=0)
    assert env.step(np.array([0.5, -3.0]))[-1]["past_actions"].tolist() == [0, 0, 0, 0, 0.5, -1]
    assert not env.reset()[1]["past_actions"].any()


@pytest.mark.parametrize(
    ("memory", "given", "width", "message"),
    [
        (0, info(0, 0), 2, "use action_block=3"),
        (0, info(0, 0, size=36), 6, "size=18 and add_pixels=False"),
        (0, {"pixels": info(0, 0)["pixels"]}, 6, "gives no 'goal'"),
        (1, info(0, 0), 6, "PastActions"),
    ],
)
def test_a_world_that_does_not_fit_the_agent_is_refused(memory, given, width, message):
    with pytest.raises(ValueError, match=message):
        CostModel(agent(memory)).get_cost(given, torch.zeros(1, 2, 2, width))


def test_the_example_trains_their_model_for_our_planner(swm):
    fit = user_code.function(f"{EXAMPLE.with_name('stable_worldmodel_fit.py')}:lewm", "fit")
    world = worlds.find("reacher")
    setup = world.recipes.gauntlet["smoke"]
    errors = []
    for steps in (1, 100):
        worker = Worker(CPU, own=partial(fit, steps=steps))
        trained = training.train("jepa", world, {}, setup, 0, worker)
        assert isinstance(trained.agent.model.model.lewm, swm.wm.LeWM)
        assert trained.metrics["train_frames"] == (steps + 1) * 32
        frames, actions = world.data(Patch(), setup.tunings["jepa"].data, 1).next_batch()
        with torch.no_grad():
            latents = trained.agent.model.encode(frames)
            missed = trained.agent.model.predict(latents[:-1], actions) - latents[1:]
        errors.append(missed.square().mean() / latents.var(1).mean())
    assert errors[1] < min(errors[0], 1)
