from dataclasses import replace

import pytest
import torch

from wm_agents.planner import METHODS, EndCost, Planner, PlannerSettings

SETTINGS = PlannerSettings(horizon=3, samples=100, iterations=15, elites=15, deviation=0.5)


class Walker:
    """A point in the plane that moves by the last `block` actions that it is given."""

    def __init__(self, block=1):
        self.block, self.seen = block, []

    def encode(self, observations):
        return observations

    def predict(self, latents, actions):
        self.seen.append(actions)
        return latents + actions.unflatten(-1, (-1, 2))[..., -self.block :, :].sum(-2)


def planner(model=None, **changes):
    def cost(latents, actions):
        return latents[-1].square().sum(-1) + 0.1 * actions.square().sum((0, -1))

    settings = replace(SETTINGS, **changes)
    return Planner(model or Walker(), cost, 2, settings, torch.Generator().manual_seed(0))


def test_it_finds_each_tasks_optimal_plan():
    starts = torch.tensor([[1.0, -2], [-0.5, 0]])
    actions = planner(Walker(2), block=2, execute=3, samples=400, elites=60, iterations=40).plan(
        starts
    )
    torch.testing.assert_close(actions, (-starts / 6.1).expand(6, 2, 2), atol=0.05, rtol=0)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_mppi_finds_it_too_whatever_the_costs_scale(scale):
    starts = torch.tensor([[1.0, -2], [-0.5, 0]])
    controller = planner(method="mppi", execute=3, samples=400, iterations=40, deviation=0.15)
    cost = controller.cost
    controller.cost = lambda *arguments: scale * cost(*arguments)
    expected = (-starts / 3.1).expand(3, 2, 2)
    torch.testing.assert_close(controller.plan(starts), expected, atol=0.08, rtol=0)


def test_a_cost_of_the_end_alone_gives_the_same_plans_without_the_path():
    starts, goals = torch.linspace(-2, 2, 200).view(2, 50, 2)

    def planned(cost):
        return Planner(Walker(), cost, 2, SETTINGS, torch.Generator().manual_seed(0)).plan(starts)

    of_ends = EndCost(lambda ends, tasks: (ends - goals[tasks, None]).square().sum(-1))
    whole = planned(lambda path, actions: (path[-1] - goals[:, None]).square().sum(-1))
    assert torch.equal(planned(of_ends), whole)


def test_mppi_weighs_every_plan_by_its_cost():
    plans, costs = torch.tensor([1.0, 2, 4]).view(1, 1, 3, 1), torch.tensor([[7.0, 9, 11]])
    mean, deviation = METHODS["mppi"](plans, costs, replace(SETTINGS, temperature=1.0))
    weights = torch.tensor([0.0, -1, -2]).exp()
    assert mean.item() == pytest.approx(weights @ plans.flatten() / weights.sum())
    assert deviation.item() == SETTINGS.deviation


@pytest.mark.parametrize("method", METHODS)
def test_a_tasks_plan_does_not_depend_on_the_rest_of_the_batch(method):
    starts = torch.tensor([[1.0, -2], [-0.5, 0]])
    both, alone = (planner(method=method, iterations=4).plan(some) for some in (starts, starts[1:]))
    torch.testing.assert_close(both[:, 1:], alone, atol=1e-4, rtol=0)


def test_rolling_out_a_few_tasks_at_a_time_changes_no_plan(monkeypatch):
    starts = torch.randn(7, 2, generator=torch.Generator().manual_seed(0))
    whole = planner(memory=1).plan(starts)
    monkeypatch.setattr("wm_agents.planner.CPU_ROWS", 3 * SETTINGS.samples)
    assert torch.equal(planner(model := Walker(), memory=1).plan(starts), whole)
    assert {len(actions) for actions in model.seen} == {3, 1}


def test_actions_stay_within_the_limit():
    assert planner(limit=0.25).plan(torch.tensor([[9.0, 9]])).min() == pytest.approx(
        -0.25, abs=1e-3
    )


@pytest.mark.parametrize(("shrink", "horizons"), [(False, [3, 3, 3, 3]), (True, [3, 2, 1, 3])])
def test_the_horizon_recedes_or_shrinks(shrink, horizons):
    model = Walker()
    controller, counts = planner(model, shrink=shrink, iterations=1, memory=1), []
    for _ in horizons:
        model.seen.clear()
        controller.plan(torch.ones(1, 2))
        counts.append(len(model.seen))
    assert counts == horizons


def test_the_model_is_shown_the_last_block_and_the_plan_starts_from_the_last_one():
    model, start = Walker(), torch.tensor([[3.0, -3]])
    controller = planner(model, memory=1)
    (done,) = controller.plan(start)
    assert (model.seen[0][..., :2] == 0).all()
    left = model.seen[-2][..., 2:].mean(1)
    model.seen.clear()
    controller.plan(start)
    assert (model.seen[0][..., :2] == done).all()
    assert left.abs().min() > 0.8
    torch.testing.assert_close(model.seen[0][..., 2:].median(1).values, left, atol=0.1, rtol=0)


class Odometer(Walker):
    """Its state is the point, and the sum of the actions that led there."""

    def encode(self, observations):
        return torch.cat([observations, 0 * observations], -1)

    def predict(self, latents, actions):
        self.seen.append(latents)
        return latents + actions.repeat(*[1] * (actions.ndim - 1), 2)

    def correct(self, states, observations):
        return torch.cat([observations, states[..., 2:]], -1)

    embed = expect = Walker.encode


def test_a_stateful_models_state_is_carried_through_the_actions_carried_out():
    model, done = Odometer(), torch.zeros(1, 2)
    controller = planner(model, execute=2)
    for observation in torch.tensor([[[1.0, 2]], [[3, -1]], [[0, 1]]]):
        model.seen.clear()
        actions = controller.plan(observation)
        torch.testing.assert_close(model.seen[0][:, 0], torch.cat([observation, done], -1))
        done = done + actions.sum(0)
    assert done.abs().min() > 0.1
