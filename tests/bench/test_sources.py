"""A scene, a Gymnasium env and a log are trained on and measured alike."""

import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

import wm_bench
import wm_envs
from wm_bench import worlds
from wm_bench.cell import Worker
from wm_bench.measures import evidence, probes
from wm_bench.measures.forecast import forecast
from wm_bench.pixels import training
from wm_bench.pixels.data import DataSettings
from wm_bench.worlds.logs.log import Logged
from wm_bench.worlds.logs.survey import survey
from wm_envs import datasets
from wm_envs.nuisance import Patch

TOYS = runpy.run_path(str(Path(__file__).parents[1] / "toys.py"))


class Glare(wm_envs.Nuisance):
    size = 1

    def apply(self, frames, masks, values):
        return (frames + 60 * values[:, :, None, None]).clip(0, 255).astype(np.uint8)


class Reading:
    """An encoder whose latent is a few pixels."""

    def __init__(self, rows, columns):
        self.rows, self.columns = rows, columns

    def encode(self, frames):
        return frames[..., self.rows, self.columns, :].flatten(-3).float()


def log_of(path):
    return Logged(dataset := datasets.read(path), survey(dataset))


@pytest.fixture(scope="module", params=["scene", "env"])
def source(request):
    if request.param == "scene":
        return worlds.find("reacher")
    return wm_bench.GymWorld(TOYS["Dot"], goal_steps=5)


@pytest.mark.parametrize(("nuisance", "share"), [("stable", "patch"), (Glare, "nuisance")])
def test_it_is_trained_on_and_measured_under_any_nuisance(source, nuisance, share):
    setup = source.recipes.usual["smoke"].changed({"data": {"episodes": 100}})
    keywords, tuning = {"nuisance": nuisance}, setup.tunings["jepa"]
    trained = training.train("jepa", source, keywords, setup, 0, Worker(torch.device("cpu")))
    made = wm_envs.nuisance.of(nuisance)
    measured = probes.measure(trained.agent, source, made, 64, 0)
    assert 0 < measured[f"{share}_share"] < 1.2
    assert len([name for name in measured if name.startswith("r2_")]) >= 2
    assert forecast("jepa", tuning, source, made, 0)["forecast_enters"] == 1


def test_the_patchs_share_and_map_tell_an_encoder_that_reads_it_from_one_that_does_not(source):
    patch = Patch("stable")
    sample = probes.Sample(source.scenes(64, 0, 36), 64, patch, 0)
    corner, middle = Reading(slice(2), slice(2)), Reading(slice(2, 34), slice(2, 34))
    shares = [sample.share(model, torch.device("cpu"), 8) for model in (corner, middle)]
    assert shares == pytest.approx([1, 0], abs=0.15)
    frame = torch.from_numpy(sample.frames(np.arange(1))[0])
    heat = evidence.saliency(corner, frame, torch.full_like(frame, 128))
    assert heat.nonzero().tolist() == [[0, 0]]


def test_every_window_of_unequal_episodes_is_equally_likely(tmp_path):
    lengths = [2, 4, 10]
    seen = np.concatenate([100 * number + np.arange(own) for number, own in enumerate(lengths)])
    ends = np.isin(np.arange(len(seen)), np.cumsum(lengths) - 1)
    np.savez(tmp_path / "a.npz", observations=seen[:, None] * 1.0, terminals=ends)
    log = log_of(tmp_path / "a.npz")
    batch = log.data(Patch(), DataSettings(block=1, window=3, batch=5_000), 0).next_batch()
    assert (batch.observations.diff(dim=0) == 1).all()
    starts = Counter(batch.observations[0, :, 0].tolist())
    assert sorted(starts) == [100, 101, *range(200, 208)]
    assert [*starts.values()] == pytest.approx([500] * 10, rel=0.2)
    with pytest.raises(ValueError, match="stable needs frames"):
        log.data(Patch("stable"), DataSettings(), 0)
