"""`audit --data`, and `train` on a log, with models of which we know what they hold."""

import html
import json

import numpy as np
import pandas as pd
import pytest
import torch

import wm_bench
from wm_bench import stats
from wm_bench.audits.logs import clips, measuring, places, scores, verdict
from wm_bench.audits.logs.subject import subject_of
from wm_bench.audits.settings import LogSettings
from wm_bench.cli import main
from wm_bench.pixels import training
from wm_bench.worlds.logs import held_out
from wm_envs import datasets

SIDE, STEPS = 36, 30
FEW = {"share_frames": 24, "map_pairs": 4, "map_cells": 9}
GRID = np.arange(SIDE)


def recording(episodes, steps=STEPS, seed=0):
    """A red spot on a blue table, whose colour is the episode's in a strip along the top."""
    generator = np.random.default_rng(seed)
    moves = generator.uniform(-1, 1, (episodes, steps, 2))
    start = generator.uniform(16, 22, (episodes, 1, 2))
    places = np.concatenate([start, start + 0.8 * moves.cumsum(1)], 1)
    x, y = (np.exp(-((GRID - places[..., [axis]]) ** 2) / 4) for axis in (0, 1))
    frames = np.zeros((episodes, steps + 1, SIDE, SIDE, 3), np.uint8)
    frames[..., 0], frames[..., 2] = np.rint(250 * y[..., None] * x[..., None, :]), 90
    frames[:, :, :4, :, 1:] = generator.integers(60, 200, (episodes, 1, 1, 1, 2))
    return {"observations": frames, "actions": moves, "state": places}


def saved(path, columns):
    np.savez(path, **columns)
    return path


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("log") / "lab.npz", recording(40))


class Spot:
    def encode(self, frames):
        red, grid = frames[..., 0].float() + 1e-6, torch.arange(SIDE).float()
        return torch.stack([red.sum(1) @ grid, red.sum(2) @ grid], 1) / red.sum((1, 2))[:, None]


class Pushed(Spot):
    def predict(self, latents, actions):
        return latents + 0.8 * actions.view(-1, 5, 2).sum(1)


class Strip:
    def encode(self, frames):
        return frames[:, :4, :, 1:].float().mean((1, 2))

    def predict(self, latents, actions):
        return latents


class Both:
    def encode(self, frames):
        return torch.cat([Spot().encode(frames), Strip().encode(frames) / 50], 1)


def audited(model, data, **keywords):
    rows = wm_bench.audit(model, data=data, **{"set": FEW} | keywords)
    found = rows.query("condition == 'recorded' and variant == ''").set_index("metric").value
    return found, rows.attrs["verdict"], rows


def findings(model, path, **reading):
    log = measuring.Log(datasets.read(path, **reading))
    subject = subject_of("it", model, log.dataset, log.found)
    return measuring.measure([subject], log, LogSettings(), 0)[0]


def test_a_model_of_the_task_is_cleared(log):
    found, said, rows = audited(Pushed(), log)
    assert min(found[["action_choice", "action_r2", "r2_state_0", "r2_state_1"]]) > 0.95
    beside = rows.query("metric == 'episode_share'").set_index("variant").value
    assert beside[""] == pytest.approx(beside["true-values"], abs=0.02)
    assert beside["pixels"] > beside[""]
    assert {*beside.index} == {"", "true-values", "pixels", "random-encoder"}
    assert rows.query("metric == 'nuisance_share'").condition.tolist() == [
        "light",
        "camera",
        "noise",
    ]
    assert said.startswith("Pushed shows no sign of failing")
    assert "If it was trained on these episodes" in said
    every = rows.set_index(["condition", "variant", "metric"]).value
    for condition, variant, name in every.index:
        if not name.startswith(("low_", "high_", "episodes", "held_out")):
            ends = [every[condition, variant, f"{end}{name}"] for end in ("low_", "", "high_")]
            assert ends == sorted(ends)


def test_a_model_of_the_episode_is_found_out(log):
    found, said, rows = audited(Strip(), log)
    assert found["episode_share"] == pytest.approx(1)
    assert found["action_choice"] == pytest.approx(1 / 32)
    assert max(found[["action_r2", "r2_state_0", "r2_state_1"]]) < 0.25
    shares = rows.query("metric == 'nuisance_share'").set_index("condition").value
    assert (shares["light"] > 0.2, shares["noise"] < 0.01) == (True, True)
    assert said.startswith("Strip is likely to fail")
    assert "which episode it is in" in said
    assert "--objective" not in said


def test_a_wrong_predictor_on_a_sound_encoder_is_blamed(log):
    model = Pushed()
    model.predict = lambda latents, actions: latents - actions.view(-1, 5, 2).sum(1)
    assert "The likely cause is its predictor" in verdict.verdict(findings(model, log))


class Tint:
    """It holds neither the task nor the episode."""

    def encode(self, frames):
        return (frames[..., 0].sum((1, 2))[:, None] % torch.tensor([5, 7])).float()


@pytest.mark.parametrize(("episodes", "fails"), [(20, None), (60, True)])
def test_no_verdict_rests_on_a_probe_of_few_episodes(episodes, fails, tmp_path):
    found = findings(Tint(), saved(tmp_path / "a.npz", recording(episodes)))
    said = verdict.verdict(found)
    assert verdict.judged(found) is fails
    assert ("little or nothing" in said, "too few" in said) == (bool(fails), not fails)


def test_the_map_points_at_the_strip_although_the_spot_moves_the_latent_further(log):
    found = findings(Both(), log)
    assert found.latents[..., :2].var((0, 1)).sum() > 5 * found.latents[..., 2:].var((0, 1)).sum()
    measuring.look_closer(found, {}, LogSettings(map_cells=9))
    assert found.maps.mean[0].sum() > 0.9


def test_neighbours_are_by_the_latent_and_not_the_next_frames():
    latents, steps = torch.arange(12.0).view(6, 2, 1) ** 2, np.arange(12).reshape(6, 2)
    for (clip, _), nearest, *_ in places.neighbours(latents, np.arange(6), steps, 0).tolist():
        assert nearest == ([clip - 1, 1] if clip else [1, 0])
    for (clip, _), nearest, *_ in places.neighbours(latents, np.zeros(6), steps, 0).tolist():
        assert nearest == ([clip - 1, 0] if clip else [1, 0])


def test_actions_that_are_positions_do_not_give_a_model_its_points(tmp_path):
    """This latent knows only where the episode began, which tells most of such an action."""
    columns = recording(60)
    columns["state"] += 30 * np.random.default_rng(1).normal(size=(60, 1, 2))
    columns["actions"] = columns["state"][:, 1:]
    columns["observations"][:, :, :4, :, 1:] = (128 + columns["state"][:, :1, None, None]).round()

    class Start(Strip):
        def predict(self, latents, actions):
            return 128 + actions[:, -2:]

    found = findings(Start(), saved(tmp_path / "a.npz", columns), logged="before").scores
    assert found["action_choice"].value < 0.2
    assert found["action_r2"].value < 0.05


def test_chance_is_1_in_32_however_few_the_clips(tmp_path):
    class Guess(Spot):
        def predict(self, latents, actions):
            return latents + (1000 * actions[:, :2]).sin()

    paths = [saved(tmp_path / f"{seed}.npz", recording(4, 45, seed)) for seed in range(20)]
    assert np.mean([findings(Guess(), own).scores["action_choice"].value for own in paths]) < 0.1


@pytest.mark.parametrize(("episodes", "each", "width"), [(8, 2, 28), (4, 8, 43), (8, 1, 7)])
def test_noise_reads_no_actions_however_wide_they_are(episodes, each, width):
    generator, groups = torch.Generator().manual_seed(0), np.arange(episodes).repeat(each)
    latents = torch.randn(len(groups), 7, 40, generator=generator)
    moves = torch.randn(len(groups), 6, 5, width, generator=generator)
    assert scores.action_r2(latents, moves, groups, 0).value < 0.05


def test_a_rate_of_0_has_an_interval_that_holds_chance(tmp_path):
    class Backwards(Spot):
        def predict(self, latents, actions):
            return latents - 0.8 * actions.view(-1, 5, 2).sum(1)

    score = findings(Backwards(), saved(tmp_path / "a.npz", recording(4, 60))).scores[
        "action_choice"
    ]
    assert score.value < 1 / 32 < score.high


@pytest.mark.parametrize(
    ("choice", "true_share", "fails"),
    [(1, None, False), (0.5, None, None), (0.5, 0.975, False), (0.5, 0.5, True), (0.1, None, True)],
)
def test_a_task_that_hardly_moves_is_not_held_against_a_model(choice, true_share, fails):
    true_values = {"episode_share": true_share} if true_share else {}
    assert verdict.fails({"action_choice": choice, "episode_share": 0.98}, true_values) is fails


def test_one_long_episode_does_not_crowd_out_the_others():
    lengths = np.array([400] + [20] * 15)
    assert len({*clips.place(lengths, np.arange(16), 5, 400, 0)[0]}) == 16


def test_a_probe_gets_nothing_for_knowing_the_episode():
    generator, groups = torch.Generator().manual_seed(0), np.arange(12).repeat(4)
    latents, values = (torch.randn(12, 1, k, generator=generator)[groups] for k in (30, 1))
    read = scores.values_r2(latents.expand(-1, 7, -1), values.expand(-1, 7, -1), "a", groups, 0)
    assert read["a"].value < 0.3


def test_an_interval_over_episodes_holds_the_true_ratio_19_times_in_20():
    generator = np.random.default_rng(0)
    counts = generator.integers(2, 9, (1000, 15))
    won = generator.binomial(counts, generator.beta(2, 3, counts.shape))
    ends = np.array([*map(stats.ratio_interval, won, counts)])
    assert ((ends[:, 0] < 0.4) & (ends[:, 1] > 0.4)).mean() == pytest.approx(0.95, abs=0.025)


def test_a_longer_log_gets_no_more_clips_and_they_never_overlap():
    for lengths in (np.full(100, 350), np.full(100, 3500), np.arange(5000) % 90):
        episodes, steps = clips.place(lengths, np.arange(len(lengths)), 5, 400, 0)
        assert 200 <= len(steps) <= 440
        assert (steps[:, -1] <= lengths[episodes]).all()
        assert (steps[1:, 0] >= steps[:-1, -1])[np.diff(episodes) == 0].all()


@pytest.mark.parametrize(
    ("episodes", "steps", "reading", "words", "lacking"),
    [
        (1, 200, {}, "cannot be known from 1 episode:", "episode_share"),
        (3, STEPS, {}, "cannot be known from 3 episodes", "action_r2"),
        (8, STEPS, {"action": "none"}, "as the log has no actions", "action_r2"),
        (5, STEPS, {}, "too short to test its predictor", "action_choice"),
        (8, 1, {}, "shorter than two blocks", "action_choice"),
    ],
)
def test_it_says_what_cannot_be_known(episodes, steps, reading, words, lacking, tmp_path):
    path = saved(tmp_path / "a.npz", recording(episodes, steps))
    found, said, rows = audited(Pushed(), path, out=tmp_path / "audit", **reading)
    assert words in said
    assert lacking not in found
    assert len(rows.query("metric == 'nuisance_share'")) == 3


def test_a_constant_encoder_sees_nothing(log):
    model = Spot()
    model.encode = lambda frames: torch.full((len(frames), 3), 0.1)
    assert audited(model, log)[1].startswith("Spot sees nothing")


def test_several_models_are_set_side_by_side_on_a_page(log, tmp_path, capsys):
    models = [f"{__file__}:{name}" for name in ("Spot", "Strip", "Strip")]
    flags = [
        "--data",
        str(log),
        f"--out={tmp_path}",
        "--set",
        *(f"{n}={v}" for n, v in FEW.items()),
    ]
    main(["audit", *models, *flags])
    first = capsys.readouterr().out.splitlines()[0]
    assert first.startswith("Likely to fail: Strip (2) and Strip (3). No sign of failing: Spot.")
    assert first in html.unescape(
        (tmp_path / "report.html").read_text("utf-8").partition("<table")[0]
    )
    assert {"model-1-map", "model-3-neighbours"} <= {path.stem for path in tmp_path.rglob("*.png")}
    assert pd.read_csv(tmp_path / "results.csv").objective.nunique() == 3
    assert json.loads((tmp_path / "audit.json").read_text())["world"] == "lab.npz"
    with pytest.raises(FileExistsError, match="whose world is another"):
        wm_bench.audit(models, data=log, out=tmp_path, add="light")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"world": "rooms"}, "--world is for an audit in a world"),
        ({"fit_predictor": True}, "--fit-predictor is for an audit in a world"),
        ({"observation": "state"}, "an audit needs frames"),
        ({"nuisances": "floor"}, "floor needs a scene's border or masks"),
        ({"add": "stable"}, "stable needs a scene's border or masks"),
        ({"set": {"clips": 10**9}}, "clips may be"),
        ({"data": None, "add": "light"}, "--add needs a log"),
    ],
)
def test_what_does_not_go_with_a_log_gets_its_cause(log, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        wm_bench.audit(Spot(), **{"data": log} | keywords)


def test_a_predictor_of_other_actions_is_not_used(log, tmp_path):
    agent = wm_bench.train(world="rooms", preset="smoke")
    assert "action_choice" in findings(agent, log).scores
    columns = recording(20)
    for name, actions in (("far", 300 * columns["actions"]), ("one", columns["actions"][..., :1])):
        found = findings(agent, saved(tmp_path / f"{name}.npz", columns | {"actions": actions}))
        assert "action_r2" in found.scores
        assert "action_choice" not in found.scores


def trained_on(monkeypatch, path, **keywords):
    """The agent, and many of the frames that it was given."""
    seen, train = [], training.train_model

    def watched(objective, networks, next_batch, *more):
        seen.extend(next_batch().observations.flatten(0, 1) for _ in range(40))
        return train(objective, networks, next_batch, *more)

    monkeypatch.setattr(training, "train_model", watched)
    return wm_bench.train(path, preset="smoke", **keywords), torch.cat(seen)


def test_training_never_sees_the_episodes_on_which_it_is_audited(log, tmp_path, monkeypatch):
    agent, seen = trained_on(monkeypatch, log)
    columns = recording(40)
    colours = [tuple(own) for own in columns["observations"][:, 0, 0, 0].tolist()]
    used = {tuple(own) for own in seen[:, 0, 0].tolist()}
    found = findings(agent, log)
    assert {*found.sample.clips.episodes} == {n for n in range(40) if colours[n] not in used}
    assert (found.sample.episodes, found.held_out) == (8, True)

    more = recording(5, seed=1)
    grown = {name: np.concatenate([more[name], own[::-1]]) for name, own in columns.items()}
    again = findings(agent, saved(tmp_path / "grown.npz", grown))
    assert {*44 - again.sample.clips.episodes} == {*found.sample.clips.episodes}
    other = findings(agent, saved(tmp_path / "other.npz", more))
    assert (other.sample.episodes, other.held_out) == (5, False)


def test_training_episodes_fit_the_probes_and_are_not_scored(log, tmp_path, monkeypatch):
    columns, held = recording(40), [*held_out.choose(datasets.read(log), None)]
    columns["state"][held, :, 0] = 38 - columns["state"][held, :, 0]
    monkeypatch.setattr(measuring, "unseen", lambda *_: (np.sort(held), [True]))
    found = findings(Pushed(), saved(tmp_path / "mirrored.npz", columns))
    assert (found.sample.episodes, found.sample.fitted_episodes) == (8, 40)
    assert found.scores["r2_state_0"].value < 0 < 0.95 < found.scores["r2_state_1"].value


@pytest.mark.parametrize("name", ["a.states", "a.h5"])
def test_a_dataset_of_ours_has_episodes_held_out_too(name, tmp_path, monkeypatch):
    recipe = datasets.Recipe(12, size=36, patch={"nuisance": "stable"}, world="rooms")
    datasets.write(recipe, tmp_path / name)
    agent, seen = trained_on(monkeypatch, tmp_path / name)
    assert (len(seen[:, 0, 0].unique(dim=0)), len(agent.origin["held_out"])) == (8, 4)
    agent, seen = trained_on(monkeypatch, tmp_path / name, held_out=0)
    assert (len(seen[:, 0, 0].unique(dim=0)), "held_out" in agent.origin) == (12, False)


def test_episodes_with_the_same_actions_are_told_apart_and_a_copy_is_not_held_out(tmp_path):
    columns = recording(14)
    columns["actions"][:] = columns["actions"][0]
    columns["observations"][:9] = columns["observations"][0]
    dataset = datasets.read(saved(tmp_path / "a.npz", columns), logged="before")
    assert sorted(held_out.choose(dataset, 13)) == [9, 10, 11, 12, 13]


def test_training_and_audit_add_the_same_light_for_a_whole_episode(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.npz", recording(4, 300))
    seen = trained_on(monkeypatch, path, nuisance="light@0.5")[1]
    log = measuring.Log(
        datasets.read(path), wm_bench.worlds.find("rooms").nuisance({"nuisance": "light@0.5"})
    )
    (found,) = measuring.measure(
        [subject_of("", Spot(), log.dataset, log.found)], log, LogSettings(), 0
    )
    tables = seen[:, -1, -1, 2].unique().tolist()
    assert len(tables) == 4
    assert tables == np.unique(found.sample.clips.seen[SIDE][:, :, -1, -1, 2]).tolist()


@pytest.mark.parametrize(
    "flags", [[], ["--observation=state"], ["--objective=dreamer", "--form=full"]]
)
def test_training_ends_with_the_scores(flags, log, tmp_path, capsys):
    main(["train", str(log), "--preset=smoke", f"--out={tmp_path / 'a'}", *flags])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("On 8 held-out episodes")
    assert [line.split()[0] for line in lines[2:5]] == [
        "action_choice",
        "episode_share",
        "action_r2",
    ]
    assert "Among 32 plans" in lines[-1]


@pytest.mark.parametrize("nuisance", ["light", "floor"])
def test_training_prints_what_an_audit_finds(nuisance, tmp_path, capsys):
    recipe = datasets.Recipe(14, size=36, patch={"nuisance": nuisance}, world="reacher")
    datasets.write(recipe, path := tmp_path / "a.states")
    main(["train", str(path), "--preset=smoke", f"--out={tmp_path / 'a'}"])
    share = findings(wm_bench.load(tmp_path / "a"), path).scores["episode_share"]
    assert f"episode_share  {verdict.shown(share)}" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*no actions")
def test_training_without_actions_says_what_cannot_be_known(log, tmp_path, capsys):
    main(["train", str(log), "--preset=smoke", "--action=none", f"--out={tmp_path / 'a'}"])
    assert "cannot be known, as the log has no actions" in capsys.readouterr().out
