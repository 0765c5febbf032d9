import numpy as np
import pytest
import torch

from wm_agents.actions import BoxActions, DiscreteActions
from wm_agents.planner import Planner, PlannerSettings


def test_a_box_of_any_bounds_maps_to_the_unit_box_and_back():
    actions = BoxActions([[0, -30], [7, 1]], [[4, 10], [7, 2]])
    given = np.array([[[0, 10], [7, 1.5]], [[3, -30], [7, 2]]])
    assert actions.to_model(given).tolist() == [[-1, 1, 0, 0], [0.5, -1, 0, 1]]
    assert actions.to_env(actions.to_model(given)).tolist() == given.tolist()
    assert actions.to_env(np.full(4, 9.0)).tolist() == actions.high


def test_discrete_actions_are_one_hot():
    actions = DiscreteActions(3, start=-1)
    assert actions.to_model([1, -1]).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert actions.to_env(actions.to_model([1, -1])).tolist() == [1, -1]
    with pytest.raises(ValueError, match="a whole number from -1 to 1, got 2"):
        actions.to_model([0, 2])


@pytest.mark.parametrize("method", ["cem", "mppi"])
def test_a_discrete_plan_tries_only_real_actions_and_finds_the_best(method):
    moves = torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])

    class Grid:
        def encode(self, observations):
            return observations

        def predict(self, latents, actions):
            assert ((actions == 1).sum(-1) == 1).all()
            assert (actions.sum(-1) == 1).all()
            return latents + actions @ moves

    def cost(states, actions):
        return states[-1].square().sum(-1)

    settings = PlannerSettings(3, 128, 5, 12, 0.7, execute=3, method=method)
    planner = Planner(Grid(), cost, 4, settings, torch.Generator().manual_seed(0), [slice(4)])
    plan = planner.plan(torch.tensor([[3.0, 0], [0, -3]]))
    assert plan.argmax(-1).T.tolist() == [[1, 1, 1], [2, 2, 2]]
