"""Compiling, recomputing and the floor of torch: what the presets for a GPU depend on."""

import runpy
import tomllib
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

from wm_agents import compiling
from wm_agents.networks.recomputing import set_recomputing
from wm_agents.settings import override
from wm_agents.trainer import train
from wm_bench.gpu_check.costs import Training
from wm_bench.gpu_check.training import BRIEF, VIT, Case

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "scripts" / "time_training.py"))
CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def equipped(monkeypatch, tmp_path):
    """A machine that has all that compiling needs."""
    (tmp_path / "Python.h").touch()
    (tmp_path / "compiler").touch(0o755)
    monkeypatch.setattr(compiling, "find_spec", lambda name: True)
    monkeypatch.setattr(compiling.sysconfig, "get_path", lambda name: tmp_path)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 0))
    for variable in ("CC", "CXX"):
        monkeypatch.setenv(variable, str(tmp_path / "compiler"))
    return tmp_path


def test_each_thing_that_compiling_lacks_is_named(equipped, monkeypatch):
    assert [compiling.obstacle(device) for device in (CPU, CUDA)] == [None, None]
    assert "mps" in compiling.obstacle(torch.device("mps"))
    (equipped / "Python.h").unlink()
    assert "headers" in compiling.obstacle(CUDA)
    (equipped / "compiler").unlink()
    assert "no C compiler" in compiling.obstacle(CUDA)
    assert "no C++ compiler" in compiling.obstacle(CPU)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 1))
    assert "too old" in compiling.obstacle(CUDA)
    monkeypatch.setattr(compiling, "find_spec", lambda name: None)
    assert "Triton is not installed" in compiling.obstacle(CUDA)


def trained(case, **changes):
    model, next_batch = case.made()
    train(model, next_batch, override(BRIEF, changes), CPU, iter)
    return [value.tolist() for value in model.state_dict().values()]


def test_without_a_compiler_a_training_warns_and_goes_on(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.warns(UserWarning, match="without torch.compile, as there is no C"):
        assert trained(Case(), compile=True) == trained(Case())


def test_recomputing_changes_no_weight_even_with_dropout():
    vit = VIT["vit"] | {"dropout": 0.2}
    case = Case("e2c", networks=VIT | {"decoder_kind": "vit", "vit": vit})
    assert trained(case, recompute=True) == trained(case)


@pytest.mark.slow
def test_a_loss_that_recomputes_still_compiles_to_one_graph():
    model, next_batch = Case(networks=VIT).made()
    set_recomputing(model, True)
    (graph,) = torch._dynamo.explain(model.loss)(next_batch()).graphs
    assert graph.code.count("tag_activation_checkpoint(") == 2


def test_tensor_memory_counts_what_is_held_at_once_and_a_view_not_at_all():
    with SCRIPT["TensorMemory"]() as memory:
        for _ in range(3):
            torch.ones(1000)[:10] + 1
    assert (memory.peak, memory.held) == (4040, 0)


@pytest.mark.slow
def test_the_paper_preset_fits_a_16_gb_card():
    training = Training.of("paper").changed(bf16=False)
    assert 2e9 < SCRIPT["tensor_bytes"](training, values=False) < 8e9


def test_no_torch_is_admitted_that_is_older_than_the_tested_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (wanted,) = (own for own in map(Requirement, project["dependencies"]) if own.name == "torch")
    assert [*wanted.specifier.filter(["2.6.0", "2.9.1", "2.10.0", "2.11.0"])] == ["2.11.0"]
