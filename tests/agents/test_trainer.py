import pickle
from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounter

from wm_agents import fused
from wm_agents.batch import Batch
from wm_agents.curves import POINTS, Curves
from wm_agents.networks.linear import LinearNetworks
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.soap import Soap
from wm_agents.trainer import READ_EVERY, TrainSettings, train

CPU = torch.device("cpu")


def setup():
    torch.manual_seed(0)
    model = OBJECTIVES["e2c"](LinearNetworks(3, 1, 2, 2), ObjectiveSettings())
    return model, Batch(torch.randn(2, 50, 3), torch.randn(1, 50, 1))


def test_each_term_is_logged_and_they_sum_to_the_loss():
    (model, batch), curves = setup(), Curves()
    terms = model.loss(batch)
    loss = train(model, lambda: batch, TrainSettings(60, 0.0), CPU, iter, curves)
    assert curves.final() == pytest.approx({f"loss_{k}": v.item() for k, v in terms.items()})
    assert loss == pytest.approx(sum(curves.final().values()))
    assert [step for step, _ in curves.points()["prior"]] == [25, 50, 60]


def test_a_long_curve_is_averaged_down():
    curves = Curves()
    for step in range(3 * POINTS):
        curves(step, {"term": 2 * step})
    assert curves.points() == {"term": [[3 * i + 1, 6 * i + 2] for i in range(POINTS)]}


@pytest.mark.parametrize(("part", "term"), [(0, "reconstruction"), (1, "prediction")])
def test_a_loss_that_is_not_finite_stops_the_training_with_its_step_and_term(part, term):
    (model, batch), drawn = setup(), []

    def next_batch():
        drawn.append(batch)
        if len(drawn) == 31:
            batch[part][0, 0, 0] = torch.nan
        return batch

    with pytest.raises(FloatingPointError, match=f"step 31 of 9999: the loss term '{term}' is nan"):
        train(model, next_batch, TrainSettings(9999, 0.01), CPU, iter)
    assert len(drawn) < 31 + READ_EVERY


def test_a_batch_is_a_pair_that_keeps_its_rewards():
    batch = Batch(torch.zeros(2, 1, 3), torch.zeros(1, 1, 1), torch.ones(1, 1))
    assert len(batch) == 2
    for twin in (batch.to(CPU), pickle.loads(pickle.dumps(batch))):
        assert twin.rewards.tolist() == [[1]]


def test_an_objectives_own_encode_is_used():
    class Mine(OBJECTIVES["jepa"]):
        def encode(self, observations):
            return 0 * super().encode(observations) + 3

        def loss(self, batch):
            return {"mean": self.transitions(batch)[0].mean()}

    model = Mine(LinearNetworks(3, 1, 2, 2), ObjectiveSettings())
    assert train(model, lambda: setup()[1], TrainSettings(2, 0.01), CPU, iter) == 3


def watched(settings, look):
    """What `look` makes of each batch that the loss gets."""
    (model, batch), seen = setup(), []
    loss = model.loss
    model.loss = lambda given: seen.append(look(given)) or loss(given)
    train(model, lambda: batch, settings, CPU, iter)
    return seen


@pytest.mark.parametrize("compile", [False, True])
def test_torch_compile_overrules_the_kernels(compile, monkeypatch):
    monkeypatch.setattr("wm_agents.compiling.possible", lambda device: True)
    monkeypatch.setattr(torch, "compile", lambda loss, **options: loss)
    settings = TrainSettings(1, 0.01, compile=compile, fused=True)
    assert watched(settings, lambda batch: fused.applies(batch.actions)) == [not compile]


def test_a_process_goes_on_compiling_after_many_models(monkeypatch):
    counter = CompileCounter()
    monkeypatch.setattr("wm_agents.compiling.possible", lambda device: True)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counter))
    for size in range(10, 20):
        batch = Batch(torch.randn(2, size, 3), torch.randn(1, size, 1))
        model = OBJECTIVES["jepa"](LinearNetworks(3, 1, 2, 2), ObjectiveSettings())
        train(model, lambda batch=batch: batch, TrainSettings(1, 0.01, compile=True), CPU, iter)
    assert counter.frame_count == 10


def test_soap_fits_correlated_inputs_far_better_than_adamw():
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(8, 8)).Q
    inputs = torch.randn(200, 8) * torch.logspace(0, -2, 8) @ turn
    targets, errors = inputs @ torch.randn(8, 4) + 1, []
    for kind in (torch.optim.AdamW, Soap):
        torch.manual_seed(0)
        layer = torch.nn.Linear(8, 4)
        optimiser = kind([*layer.parameters()], lr=0.05, weight_decay=0.0)
        for _ in range(200):
            optimiser.zero_grad()
            (error := (layer(inputs) - targets).square().mean()).backward()
            optimiser.step()
        errors.append(error.item())
    assert errors[1] < errors[0] / 10


def test_soap_decays_a_matrix_as_adamw_does():
    matrix = torch.nn.Parameter(torch.ones(2, 3))
    matrix.grad = torch.zeros(2, 3)
    Soap([matrix], lr=0.1, weight_decay=0.5).step()
    torch.testing.assert_close(matrix.data, torch.full((2, 3), 0.95))


def test_soap_steps_all_but_matrices_exactly_as_adamw_does():
    ends = []
    for kind in (torch.optim.AdamW, Soap):
        torch.manual_seed(0)
        vectors = [torch.nn.Parameter(torch.randn(5)) for _ in range(2)]
        optimiser = kind(vectors, lr=0.1, betas=(0.8, 0.9), weight_decay=0.3, fused=True)
        for step in range(6):
            vectors[0].grad, vectors[1].grad = torch.randn(5), torch.randn(5) if step % 2 else None
            optimiser.step()
        ends.append(torch.stack(vectors))
    assert torch.equal(*ends)


@pytest.mark.parametrize("clip", [0.01, 1e6])
def test_the_gradient_is_clipped_as_pytorch_clips_it(clip):
    (model, batch), (other, _) = setup(), setup()
    for own, most in [(model, clip), (other, None)]:
        train(own, lambda: batch, TrainSettings(1, 0.0, clip=most), CPU, iter)
    assert 0.01 < torch.nn.utils.clip_grad_norm_(other.parameters(), clip) < 1e6
    for own, expected in zip(model.parameters(), other.parameters(), strict=True):
        torch.testing.assert_close(own.grad, expected.grad, rtol=0, atol=0)
