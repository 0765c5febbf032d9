"""A few plans may overflow, but a model that mostly gives NaN gets no score."""

import pytest
import torch

from wm_agents import finite


def test_a_plan_whose_cost_is_nan_is_ruled_out():
    costs = finite.costs(torch.tensor([[2, torch.nan, 1], [torch.inf, 3, 4]]))
    assert costs.argsort().tolist() == [[2, 0, 1], [1, 2, 0]]
    with pytest.raises(ValueError, match="NaN or infinite"):
        finite.costs(torch.tensor([[torch.nan, torch.nan, 1]]))
