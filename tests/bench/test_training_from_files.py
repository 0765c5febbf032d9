from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

import wm_bench
from wm_agents import checkpoint
from wm_bench.cli import main
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Windows
from wm_bench.worlds.logs import stretches
from wm_bench.worlds.logs.collected import source_of
from wm_bench.worlds.logs.pool import Pool
from wm_bench.worlds.scenes.drawn import rewards_at
from wm_bench.worlds.scenes.push import WORLD
from wm_envs import datasets
from wm_envs.nuisance import Patch


def open_batches(path, settings, seed):
    return source_of(datasets.read(path), "push").data(Patch("stable"), settings, seed)


def collected(folder, format, *flags):
    path = folder / f"{format}-v0"
    main(["collect", str(path), "--format", format, "--episodes", "6", "--steps", "17", *flags])
    return path


def locate(batch, dataset):
    """The episode of each window, having checked that it is a true window of that episode."""
    starts = {e.pixels[t].tobytes(): (i, t) for i, e in enumerate(dataset) for t in range(3)}
    found = []
    parts = (part.transpose(0, 1).numpy() for part in (*batch, batch.rewards))
    for frames, actions, rewards in zip(*parts, strict=True):
        number, start = starts[frames[0].tobytes()]
        episode = dataset[number]
        padded = np.pad(episode.actions, [(5, 0), (0, 0)])
        np.testing.assert_array_equal(frames, episode.pixels[start::5])
        np.testing.assert_array_equal(
            actions, [padded[t : t + 10].ravel() for t in range(start, 15, 5)]
        )
        np.testing.assert_array_equal(
            rewards, rewards_at(WORLD.scene, episode.states[start + 5 :: 5])
        )
        found.append(number)
    return found


@pytest.mark.parametrize("format", datasets.FORMATS)
def test_the_trainer_reads_true_windows_from_each_format(format, tmp_path):
    path = collected(tmp_path, format, "--size", "36", "--nuisance", "unpredictable")
    batch = open_batches(path, DataSettings(), seed=0).next_batch()
    assert set(locate(batch, datasets.read(path))) == set(range(6))
    main(
        [
            "train",
            str(path),
            "--out",
            str(tmp_path / "model"),
            "--preset",
            "smoke",
            "--objective",
            "obs",
        ]
    )
    assert checkpoint.load(tmp_path / "model").transitions(batch)[1].shape == (3, 64, 16)


def test_a_full_form_trains_on_a_file_and_names_its_terms(tmp_path, capsys):
    path, flags = collected(tmp_path, "hdf5", "--size", "36"), ["--preset=smoke", "--form=full"]
    main(["train", str(path), f"--out={tmp_path / 'model'}", "--objective=dreamer", *flags])
    assert checkpoint.load(tmp_path / "model").memory == 128
    assert ", reward " in capsys.readouterr().out


def test_a_dataset_larger_than_the_pool_streams_through_it(tmp_path):
    dataset = datasets.read(
        collected(tmp_path, "hdf5", "--size", "36", "--nuisance", "unpredictable")
    )
    settings, rows = DataSettings(batch=16), 2 * len(dataset[0].pixels)
    pool = Pool(dataset, stretches.reader(dataset, 36), settings, 0, rows, reuse=0)
    windows = Windows(pool, settings, 0)
    seen = [set(locate(windows.next_batch(), dataset)) for _ in range(6)]
    assert max(map(len, seen)) == 2
    assert set.union(*seen) == set(range(6))


def test_large_frames_are_averaged_down(tmp_path):
    large, drawn = (
        open_batches(collected(tmp_path, format), DataSettings(), seed=0).median_frame()
        for format in ("hdf5", "states")
    )
    assert torch.dist(large.float(), drawn.float(), 1) / drawn.numel() < 1


@pytest.mark.parametrize("format", datasets.FORMATS)
def test_episodes_too_short_for_a_window_are_refused(format, tmp_path):
    datasets.write(datasets.Recipe(2, 14, size=18), tmp_path / "short-v0", format)
    with pytest.raises(ValueError, match="15 steps"):
        open_batches(tmp_path / "short-v0", DataSettings(), seed=0)


def foreign(folder, *flags):
    with h5py.File(path := collected(folder, "hdf5", "--size", "36", *flags), "a") as file:
        file.attrs.clear()
    return path


def same(first, second):
    weights = [agent.model.state_dict().values() for agent in (first, second)]
    return all(map(torch.equal, *weights))


@pytest.mark.parametrize("name", ["push.states", "push.h5", "push-v0"])
def test_a_released_dataset_trains_with_its_scenes_rewards(name):
    path = Path(__file__).parents[1] / "data" / "format-1" / name
    changes = {"data.block": 1, "data.window": 2}
    agent = wm_bench.train(path, objective="dreamer", form="full", preset="smoke", set=changes)
    assert (agent.origin["world"], agent.actions) == ("push", None)
    assert "reward" in agent.origin["losses"]["terms"]


def test_anothers_file_has_its_own_rewards_or_none(tmp_path):
    path = foreign(tmp_path)
    assert open_batches(path, DataSettings(), 0).next_batch().rewards is None
    with h5py.File(path, "a") as file:
        file["reward"] = file["action"][:, 0]
    batch = open_batches(path, DataSettings(), 0).next_batch()
    assert torch.equal(batch.rewards, batch.actions[..., -2])


def test_only_a_file_that_shows_push_t_gets_its_recipe_unasked(tmp_path):
    ours = wm_bench.train(collected(tmp_path / "ours", "hdf5", "--size", "36"), preset="smoke")
    assert same(wm_bench.train(foreign(tmp_path), preset="smoke"), ours)
    arm = foreign(tmp_path / "arm", "--world=reacher")
    agent = wm_bench.train(arm, preset="smoke")
    assert (agent.origin["world"], agent.model.networks.settings.encoder_kind) == (None, "pooled")
    # Its model still takes the file's relative actions, ten at a time.
    assert (agent.actions, agent.model.networks.action_size) == (None, 20)
    assert "success" in wm_bench.evaluate(agent, "reacher")
    assert wm_bench.train(arm, preset="smoke", world="reacher").origin["world"] == "reacher"


def test_absolute_actions_train_an_agent_that_gives_such_actions(tmp_path):
    with h5py.File(path := foreign(tmp_path), "a") as file:
        file["action"][:] = 300 + 100 * file["action"][:]
    with pytest.warns(UserWarning, match="does not fit Push-T, as it has an action of 3"):
        agent = wm_bench.train(path, preset="smoke", world="push")
    frames = datasets.read(path)[0].pixels
    assert abs(agent.act({"pixels": frames[0], "goal": frames[-1]}) - 300).max() < 100
    with pytest.raises(ValueError, match="its actions are not those of Push-T"):
        wm_bench.evaluate(agent, "push")


@pytest.mark.parametrize("judge", [wm_bench.evaluate, wm_bench.audit])
@pytest.mark.parametrize("world", ["push", "reacher"])
def test_a_logs_model_is_judged_in_no_world_that_nobody_named(judge, world, tmp_path):
    log = foreign(tmp_path, f"--world={world}")
    wm_bench.train(log, preset="smoke", out=tmp_path / "agent")
    with pytest.raises(ValueError, match=rf"log {log.name}.*Name the world"):
        judge(tmp_path / "agent")
