"""The gauntlet's leaderboard and forecast, and the count of harmonics."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import wm_bench
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_bench.cell import Cell, Worker
from wm_bench.experiments import EXPERIMENTS, gauntlet, harmonics
from wm_bench.linear.task_entry import task_dimensions
from wm_bench.measures.forecast import forecast
from wm_bench.measures.paired_frames import effects
from wm_bench.measures.thresholds import with_leaves
from wm_bench.pixels.tasks import unpacked
from wm_bench.report import forecasts, gallery
from wm_bench.report.leaderboard import Leaderboard
from wm_bench.runs import published
from wm_bench.runs.changes import Changes
from wm_bench.runs.rows import Rows
from wm_bench.worlds import WORLDS
from wm_envs.nuisance import Patch

ARM = EXPERIMENTS["gauntlet"].on("reacher")
LAPTOP = ARM.presets["laptop"]
ERASED = "JEPA (erase) (stored)"


def cell(condition, objective="Mine", seed=0):
    form = "reference" if objective == "random" else ARM.form_of(objective, LAPTOP)
    return Cell("gauntlet", ARM.env, condition, objective, form, "", seed)


def rows_of(rates, settings=LAPTOP, seeds=1):
    """Each model's rates are in the order of the conditions."""
    more = {"tasks": 200, "nuisance_share": 0, "loss": 1, "gauntlet_version": gauntlet.VERSION}
    metrics = {
        cell(condition, name, seed): {"success": rate, **more}
        for name, own in (rates | {"random": [0.1]}).items()
        for condition, rate in zip(["grey", *gauntlet.RANKED[2]], own, strict=False)
        for seed in range(seeds)
    }
    return Rows(metrics, settings=settings)


def board(*given, **more):
    return Leaderboard(rows_of(*given, **more), gauntlet.RANKED[2], ["random"], {}, 2)


@pytest.mark.parametrize("world", WORLDS)
def test_the_conditions_of_a_version_never_change(world):
    second = "grey stable faint-light light flicker floor video camera paint twin"
    assert ARM.on(world).conditions_of(LAPTOP) == {2: second.split()}[gauntlet.VERSION]


@pytest.mark.parametrize("world", WORLDS)
def test_all_objectives_share_their_networks_and_data(world):
    """DINO-WM gets as many frames in a batch, in longer windows."""
    tunings = WORLDS[world].recipes.gauntlet["laptop"].tunings
    others = [own for name, own in tunings.items() if name != "dinowm"]
    ((networks, data),) = {(own.networks, own.data) for own in others}
    assert tunings["dinowm"].networks == networks
    assert tunings["dinowm"].data == data.in_windows_of(2 if world == "push" else 4)
    assert networks.decoder_kind == "mlp"


def test_a_users_model_is_ranked_among_the_stored_ones_by_its_mean():
    made = board({"Steady": [1] + [0.85] * 9, "Brittle": [1, 0.0] + [1] * 8, "Poor": [1] + [0] * 9})
    ranked = [*made.ranked]
    assert ranked[:4] == [ERASED, "TD-MPC (simplified, stored)", "Brittle", "Steady"]
    assert ranked[-1] == "Poor"
    assert {"JEPA (stored)", "Dreamer (simplified, stored)"} < {*ranked}
    lines = dict(zip(ranked, made.blocks()[0].body, strict=False))
    means = [float(line[2].split()[0]) for line in lines.values()]
    assert means == sorted(means, reverse=True)
    assert "no recurrent state" in lines["Dreamer (simplified, stored)"][-1]
    assert "100% under grey, 89% over the nuisances, and 0% under stable" in made.headline()
    assert "add --variants main erase" in made.headline()


def test_a_model_that_cannot_do_the_task_or_is_unfinished_has_no_rank():
    made = board({"Weak": [0.54] * 10, "Able": [0.56] * 10, "Part": [1, 1]})
    lines = {line[0].split()[-1]: line for line in made.blocks()[0].body}
    assert lines["Weak"][2:5] == ["", "", "cannot do the task"]
    assert lines["Part"][2:5] == ["", "", "lacks a nuisance"]
    assert lines["Able"][2].startswith("56.0 (")
    assert lines["Random"][1].startswith("10.0 (")
    assert "With no nuisance, Weak solves 54%. A rank needs 55%" in made.headline()


@pytest.mark.parametrize(
    ("change", "seeds", "labels"),
    [
        ("tunings.spr.training.steps=9", 3, {"JEPA"}),
        ("tunings.spr.training.steps=9", 1, {"JEPA", "JEPA (stored)"}),
        ("tunings.jepa.training.steps=9", 3, {"JEPA (changed settings)", "JEPA (stored)"}),
        ("strength=0.5", 3, {"JEPA (changed settings)", "JEPA (stored)"}),
    ],
)
def test_a_stored_row_gives_way_only_to_the_same_settings_and_seeds(change, seeds, labels):
    made = board({"jepa": [1] * 10}, Changes.of(change).apply(LAPTOP), seeds=seeds)
    assert {label for label in made.ranked if label.startswith("JEPA")} == {ERASED, *labels}


@pytest.mark.parametrize("world", WORLDS)
def test_the_stored_rows_have_the_settings_of_a_laptop(world):
    here = ARM.on(world)
    own = {replace(cell("grey"), env=here.env): {"success": 1, "tasks": 200}}
    made = Leaderboard(Rows(own, settings=here.presets["laptop"]), ["stable"], [], {}, 2)
    assert "JEPA (stored)" in made.models
    assert "other settings" not in made.headline()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("tasks=9", "tasks is 200 there and 9 here."),
        ("data.episodes=9", "data.episodes is 10000 there and 9 here."),
        ("tunings.spr.data.episodes=9", "tunings.spr.data.episodes is 10000 there and 9 here."),
        ("training.steps=99", "tunings.vae.training.steps is 1800 there and 99 here; tunings."),
    ],
)
def test_stored_rows_own_up_to_other_settings_and_say_whose_they_are(change, said):
    headline = board({"Mine": [1] * 10}, Changes.of(change).apply(LAPTOP)).headline()
    assert f"The stored rows had other settings: {said}" in headline


def test_a_further_nuisance_is_shown_and_does_not_count_towards_a_rank():
    rows = rows_of({"Mine": [0.9] * 10})
    rows.metrics[cell("drifting")] = rows.metrics[cell("light")] | {"success": 0.1}
    section = ARM.section(rows)
    assert "90% under grey, 90% over the nuisances, and 90% under" in section.headline
    assert "10% under drifting" in section.headline


def test_rows_of_version_1_are_ranked_by_its_patches_and_apart_from_todays():
    rates = dict.fromkeys(["grey", *gauntlet.RANKED[1]], 0.9)
    metrics = {cell(name): {"success": own, "tasks": 200, "loss": 1} for name, own in rates.items()}
    section = ARM.section(Rows(metrics, settings=LAPTOP))
    assert "version 1" in section.title
    assert "Mine is in place 1" in section.headline
    assert [line[0] for line in section.blocks[0].body] == ["1. Mine"]


def test_the_forecast_is_scored_by_balanced_accuracy_and_each_miss_is_shown():
    def model(share, said, r2):
        forecast = {"forecast_enters": said, "forecast_leaves_x": 0}
        return {"patch_share": share, "enters": share >= 0.25, "r2_x": r2} | forecast

    metrics = {cell("grey", seed=seed): model(0, 0, 0.9) for seed in range(4)}
    held = [model(0.25, 1, 0.69), model(0, 1, 0.71), model(0.24, 0, 0.9), model(0, 0, 1)]
    metrics |= {cell("cycling", seed=seed): own for seed, own in enumerate(held)}
    metrics[cell("stable")] = model(1, 0, 0.9)
    sentence, (score, misses) = forecasts.summary(Rows(metrics), ["stable"])
    assert [line[1:] for line in score.body[:3]] == [
        ["1 of 1", "2 of 3", "83%"],
        ["0 of 1", "3 of 3", "50%"],
        ["0 of 1", "0 of 0", "–"],
    ]
    left = with_leaves(metrics)
    assert [left[cell("cycling", seed=seed)]["leaves_x"] for seed in range(4)] == [1, 0, 0, 0]
    assert "83% on whether the nuisance enters" in sentence
    assert [line[1:] for line in misses.body] == [
        ["held out", "enters", "0.00 (seed 1)"],
        ["held out", "x stays", "0.21 (seed 0)"],
        ["developed on", "stays out", "1.00 (seed 0)"],
    ]


@pytest.mark.slow
def test_the_stored_forecasts_are_the_rules_own():
    rows = published.read(published.LEADERBOARD / "gauntlet-reacher.csv").having("forecast_enters")
    arm = WORLDS["reacher"]
    for condition in ("stable", "faint-light", "camera"):
        for own, stored in rows.where(condition=condition, seed=0).metrics.items():
            nuisance = arm.nuisance({"nuisance": condition})
            said = forecast(own.objective, LAPTOP.tunings[own.objective], arm, nuisance, 0)
            assert said == pytest.approx({name: stored[name] for name in said})


def test_paired_frames_give_each_values_variance_and_predictability():
    arm, data = WORLDS["reacher"], LAPTOP.tunings["jepa"].data

    def found(name, **knobs):
        return effects(arm, arm.nuisance({"nuisance": name, **knobs}), data, 0)

    # A colour that is uniform over 256 levels, in four pixels, with a decoder's gain of 4/255.
    assert found("stable").variance == pytest.approx([4 * 16 / 12] * 3, rel=0.15)
    light, half = found("light"), found("light", strength=0.5, persistence=0.9)
    assert half.variance == pytest.approx(light.variance / 4, rel=0.2)
    assert light.predictability == pytest.approx([1] * 5)
    assert half.predictability == pytest.approx([0.9 ** (2 * data.block)] * 5, abs=0.06)
    assert found("noise").variance.max() < 0.1
    assert found("video").variance[3:].tolist() == [0, 0]


def test_a_palette_offers_one_function_fewer_than_it_has_colours():
    tuning = LAPTOP.tunings["vamp"].but(data={"episodes": 200})
    patches = [Patch("stable", palette=count) for count in (1, 2, 3)]
    said = [forecast("vamp", tuning, WORLDS["reacher"], patch, 0) for patch in patches]
    assert [12 * own["forecast_share"] for own in said] == [0, 1, 2]


@pytest.mark.slow
def test_only_our_scored_objectives_have_a_forecast_and_only_without_a_remedy(tmp_path):
    mine = type("spr", (OBJECTIVES["spr"],), {})
    for number, (objectives, changes, expected) in enumerate(
        [
            (["vamp", "tdmpc", mine], {}, {"vamp"}),
            (["jepa"], {"tunings.jepa.losses.inverse": 1}, set()),
        ]
    ):
        options = {
            "world": "reacher",
            "preset": "smoke",
            "workers": 1,
            "nuisances": ["light", "stable"],
            "out": tmp_path / str(number),
        }
        rows = wm_bench.run("gauntlet", objectives=objectives, set=changes, **options)
        assert {*rows.query("metric == 'forecast_enters'").objective} == expected
        assert all(
            sum(rows.metric == name) == 3 * len(objectives) for name in ("enters", "leaves_wrist")
        )


def test_the_tasks_dimensions_count_what_varies_at_a_fixed_nuisance():
    nuisance, task = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 2).view(2, 2, 2).unbind(-1)
    assert task_dimensions(torch.stack([nuisance, -nuisance], -1)) == 0
    assert task_dimensions(torch.stack([nuisance, task, task * nuisance], -1)) == pytest.approx(2)


def test_the_width_of_entry_is_each_seeds_least():
    dimensions = {0: [0, 0.6, 0.1, 1], 1: [0, 0, 0.4, 0.4]}
    metrics = {
        cell(f"a-k{width}", seed=seed): {"latent": width, "task_dimensions": value}
        for seed, own in dimensions.items()
        for width, value in enumerate(own, 1)
    }
    np.testing.assert_array_equal(harmonics.entries(Rows(metrics)), [2, np.nan])


@pytest.mark.slow
@pytest.mark.parametrize(("width", "entered"), [(3, False), (4, True)])
def test_the_task_enters_after_the_functions_of_a_palette(width, entered):
    own = Cell("harmonics", "", f"palette4-k{width}", "jepa", "simplified", "", 100)
    settings = harmonics.EXPERIMENT.presets["laptop"]
    metrics = harmonics.run(own, settings, Worker(torch.device("cpu"))).metrics
    assert (metrics["counted_width"], metrics["task_dimensions"] > 0.5) == (4, entered)
    assert metrics["loss"] == pytest.approx(metrics["optimal_loss"], abs=0.05)


def test_a_rate_or_a_batch_that_the_user_sets_holds_for_every_objective():
    given = {"tunings.spr.training.learning_rate": 0.2, "training.learning_rate": 0.1}
    tunings = Changes.of(given | {"data.batch": 10}).apply(LAPTOP).tunings
    assert {own.data.batch for own in tunings.values()} == {10}
    rates = {name: own.training.learning_rate for name, own in tunings.items()}
    assert rates == dict.fromkeys(OBJECTIVES, 0.1) | {"spr": 0.2}


def test_a_remedy_of_jepas_is_refused_for_a_class_that_would_ignore_it():
    worker = Worker(torch.device("cpu"), own=OBJECTIVES["infonce"])
    with pytest.raises(ValueError, match="needs a class that extends JEPA"):
        ARM.run(replace(cell("grey"), variant="inverse"), ARM.presets["smoke"], worker)


def test_the_page_shows_the_masks_of_a_model_that_has_one():
    world = WORLDS["reacher"]
    networks = PixelNetworks(torch.zeros(36, 36, 3, dtype=torch.uint8), 2, PixelSettings())
    model, names = OBJECTIVES["jepa"](networks, ObjectiveSettings(erase=True)), []
    for is_fitted in (False, True):
        model._eraser.kept[0, -1] = is_fitted
        details = gallery.details(world, {"nuisance": "light"}, 36, model)
        rows = Rows({cell("light"): {}}, {cell("light"): details})
        names.append([own.name for own in gallery.pictures(rows, ["light"])])
    assert names == [["nuisances"], ["nuisances", "masks-1"]]
    assert not unpacked(details["masks"])[..., 1:].any()


def test_a_random_doors_agent_is_evaluated_with_that_door(tmp_path):
    door = ARM.on(WORLDS["rooms"].with_options({"door": "random"}))
    own = Cell("gauntlet", door.env, "stable", "jepa", "full", "erase", 0)
    outcome = door.run(own, door.presets["smoke"], Worker(torch.device("cpu")))
    (path := tmp_path / "agent.safetensors").write_bytes(outcome.checkpoint)
    again = wm_bench.evaluate(wm_bench.load(path))
    assert all(again[name] == outcome.metrics[name] for name in ("r2_door", "patch_share"))
