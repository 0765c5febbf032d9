"""A folder goes on with its own settings, and says what they are."""

import html
import json
import shutil
from pathlib import Path

import pytest
import safetensors

from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.store import Store

COMMAND = ["run", "stable-token", "--world=reacher", "--preset=smoke", "--workers=1"]
PART = "stable-token@NuisanceReacherGoal-v0"


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    main(
        [*COMMAND, f"--out={folder}", "--set", "training.steps=7", "tunings.jepa.networks.latent=5"]
    )
    return folder


@pytest.fixture
def folder(begun, tmp_path):
    return shutil.copytree(begun, tmp_path / "run")


def settings(folder):
    return json.loads((folder / "run.json").read_text())["experiments"][PART]["settings"]


def page(folder):
    return html.unescape((folder / "report.html").read_text("utf-8"))


def test_a_folder_records_its_conditions_and_variants_but_no_unused_tuning(begun):
    assert [*settings(begun)["tunings"]] == ["jepa"]
    assert settings(begun)["conditions"]["stable"] == {"nuisance": "stable"}
    assert settings(begun)["variants"]["blind"] == {"tuning": {"blind": 0.33}}
    assert {cell.variant for cell in Store(begun).rows()} == {"", "tested-grey", "tested-stable"}


def test_the_same_preset_goes_on_with_the_folders_settings_and_a_new_change_is_refused(
    folder, capsys
):
    main([*COMMAND, f"--out={folder}", "--objectives=e2c"])
    assert "training.steps is 7 there and 10 in the preset" in capsys.readouterr().err
    assert Store(folder).rows().where(objective="e2c").mean("train_steps") == 7
    assert [*settings(folder)["tunings"]] == ["e2c", "jepa"]
    with pytest.raises(SystemExit):
        main([*COMMAND, f"--out={folder}", "--set=training.steps=8"])
    assert "training.steps is 7 there and 8 here" in capsys.readouterr().err


def test_a_variant_runs_on_request_and_the_setup_table_is_read_from_the_settings(folder):
    assert "<td>Latent</td><td>5</td><td>192</td>" in page(folder)
    main([*COMMAND, f"--out={folder}", "--variants", "blind", "vit"])
    assert len(Store(folder).rows().where(variant="vit")) == 3
    assert "<td>none</td><td>none</td><td>no actions for 33% of the steps</td>" in page(folder)
    assert "<td>a stock CNN</td><td>a stock ViT</td>" in page(folder)


def test_the_report_leads_with_what_was_last_asked_for_and_owns_up_to_a_blind_start(
    tmp_path, capsys
):
    released = Path(__file__).parents[1] / "data" / "release-0.1" / "run"
    shutil.copytree(released, tmp_path / "run", ignore=shutil.ignore_patterns("[lrc]*_*", "push-*"))
    flags = ["--preset=smoke", "--first-seed=7", "--workers=1", f"--out={tmp_path / 'run'}"]
    main(["run", "stable-token", *flags])
    assert "training.blind is 0.4 there and 0.0 in the preset" in capsys.readouterr().err
    first = page(tmp_path / "run").split("<li>")[1]
    assert "The stable token" in first
    assert "a blind start: no actions for the first 40%" in first


def test_a_full_jepas_checkpoint_says_so(begun):
    path = begun / "checkpoints" / f"{PART}_grey_jepa_full_seed0.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        assert json.loads(file.metadata()["model"])["form"] == "full"


def test_floors_alone_do_not_keep_a_folder_to_settings_that_fail(tmp_path):
    with pytest.raises(SystemExit, match="3 of 6 cells failed"):
        main([*COMMAND, f"--out={tmp_path}", "--set", "training.learning_rate=1e30", "tasks=3"])
    main([*COMMAND, f"--out={tmp_path}"])
    assert {*Store(tmp_path).rows().values("tasks")} == {4}


@pytest.mark.parametrize("name", [name for name, own in EXPERIMENTS.items() if own.on])
def test_no_preset_has_a_blind_start(name):
    for world in ("push", "reacher"):
        for setup in EXPERIMENTS[name].on(world).presets.values():
            assert not any(setup.training_of(objective).blind for objective in setup.tunings)
