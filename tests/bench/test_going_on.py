"""A folder goes on with its own settings, and says what they are."""

import html
import json
import shutil
from dataclasses import dataclass

import pytest
import safetensors

import wm_bench
from wm_agents.objectives import JEPA
from wm_bench.cli import main
from wm_bench.runs.store import Store

COMMAND = ["run", "stable-token", "--world=reacher", "--preset=smoke", "--workers=1"]
PART = "stable-token@NuisanceReacherGoal-v0"
TINY = {"data.size": 18, "training.steps": 2, "tasks": 1, "probe_scenes": 40}

pytestmark = pytest.mark.usefixtures("pool")


class Mine(JEPA):
    @dataclass
    class Settings:
        tau: float = 0.5
        shift: float = 0.0

    def loss(self, batch):
        terms = super().loss(batch)
        return terms | {"told": 0 * terms["prediction"] + self.settings.tau + self.settings.shift}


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


@pytest.fixture
def gauntlet(tmp_path, pool, undrawn):
    """Runs it under grey in one folder, and gives the names of the models that this made."""

    def run(objectives="jepa", nuisances="grey", set=None, **more):
        pool.made.clear()
        given = {"objectives": objectives, "nuisances": nuisances, "set": TINY | (set or {})}
        wm_bench.run("gauntlet", world="reacher", preset="smoke", out=tmp_path, **given, **more)
        return [name.partition("_")[2] for name in pool.made if "reference" not in name]

    return run


def entry(folder):
    (own,) = json.loads((folder / "run.json").read_text())["experiments"].values()
    return own


def page(folder):
    return html.unescape((folder / "report.html").read_text("utf-8"))


def test_a_folder_and_its_cells_record_only_what_they_used(begun):
    def used(name):
        path = begun / "cells" / f"{PART}_{name}_seed0.json"
        return json.loads(path.read_text())["made_with"]["settings"]

    assert [*entry(begun)["settings"]["tunings"]] == ["jepa"]
    assert used("grey_random_reference") == {"tasks": 4}
    model = used("stable_jepa_full")
    assert (model["nuisance"], model["training"]["steps"]) == ({"nuisance": "stable"}, 7)
    assert (model["networks"]["latent"], "tunings" in model) == (5, False)
    assert {cell.variant for cell in Store(begun).rows()} == {"", "tested-grey", "tested-stable"}


@pytest.mark.usefixtures("undrawn")
def test_the_same_preset_goes_on_with_the_folders_settings_and_a_new_change_is_refused(
    folder, capsys
):
    main([*COMMAND, f"--out={folder}", "--objectives=e2c"])
    assert "training.steps is 7 there and 10 in the preset" in capsys.readouterr().err
    assert Store(folder).rows().where(objective="e2c").mean("train_steps") == 7
    assert [*entry(folder)["settings"]["tunings"]] == ["e2c", "jepa"]
    with pytest.raises(SystemExit):
        main([*COMMAND, f"--out={folder}", "--set=training.steps=8"])
    assert "training.steps is 7 there and 8 here" in capsys.readouterr().err


def test_a_tuning_may_change_until_a_cell_has_used_it(gauntlet, tmp_path):
    gauntlet()
    assert gauntlet(set={"tunings.vae.training.steps": 5}) == []
    with pytest.raises(wm_bench.CellsFailed):
        gauntlet("vae", set={"tunings.vae.training.learning_rate": 1e30})
    mended = {"tunings.vae.training.steps": 3, "tunings.vae.training.learning_rate": 0.001}
    assert gauntlet("vae", set=mended) == ["grey_vae_simplified_seed0"]
    assert Store(tmp_path).rows().values("train_steps").tolist() == [2, 3]
    assert entry(tmp_path)["preset"].endswith(" ".join(f"{p}={v}" for p, v in mended.items()))
    with pytest.raises(ValueError, match=r"vae\.training\.steps is 3 there and 2 here"):
        gauntlet()


def test_more_nuisances_variants_and_swept_values_add_only_their_cells(gauntlet, tmp_path):
    assert gauntlet(nuisances="drifting") == ["grey_jepa_full_seed0", "drifting_jepa_full_seed0"]
    added = ["stable_jepa_full_seed0", "grey_jepa_full_tested-stable_seed0"]
    assert gauntlet(nuisances=["drifting", "stable"]) == added
    assert gauntlet(variants=["main", "inverse"]) == ["grey_jepa_full_inverse_seed0"]
    assert len(gauntlet(sweep={"networks.latent": [2]})) == 1
    assert gauntlet(sweep={"networks.latent": [2, 3]}) == ["grey_jepa_full_networks.latent=3_seed0"]
    (tmp_path / "run.json").unlink()
    assert gauntlet() == []
    assert {cell.condition for cell in Store(tmp_path).rows()} == {"grey", "drifting", "stable"}


def test_a_users_objective_goes_on_with_the_values_that_it_had(gauntlet, tmp_path, capsys):
    gauntlet(Mine, set={"Mine.shift": 10}, sweep={"Mine.tau": [0.25]})
    assert len(gauntlet(Mine, sweep={"Mine.tau": [0.25, 0.75]})) == 1
    assert "Mine.shift is 10 there and not set in the preset" in capsys.readouterr().err
    assert Store(tmp_path).rows().values("loss_told").tolist() == [10.25, 10.75]
    assert entry(tmp_path)["preset"].endswith(" Mine.shift=10")
    (tmp_path / "run.json").unlink()
    with pytest.raises(ValueError, match="shift is 10 there and not set here"):
        gauntlet(Mine)
    assert gauntlet(Mine, set={"Mine.shift": 10}, sweep={"Mine.tau": [0.75]}) == []


def test_a_variant_runs_on_request_and_the_setup_table_is_read_from_the_settings(folder):
    assert "<td>Latent</td><td>5</td><td>192</td>" in page(folder)
    main([*COMMAND, f"--out={folder}", "--variants", "vit"])
    assert len(Store(folder).rows().where(variant="vit")) == 3
    assert "<td>a stock CNN</td><td>a stock ViT</td>" in page(folder)


def test_the_report_leads_with_what_was_last_asked_for(folder):
    main(["run", "traps", "--preset=smoke", "--objectives=jepa", f"--out={folder}"])
    assert page(folder).index('id="traps"') < page(folder).index('id="stable-token-reacher"')


def test_a_full_jepas_checkpoint_says_so(begun):
    path = begun / "checkpoints" / f"{PART}_grey_jepa_full_seed0.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        assert json.loads(file.metadata()["model"])["form"] == "full"


@pytest.mark.usefixtures("undrawn")
def test_floors_alone_do_not_keep_a_folder_to_settings_that_fail(tmp_path):
    with pytest.raises(SystemExit, match="3 of 6 cells failed"):
        main([*COMMAND, f"--out={tmp_path}", "--set", "training.learning_rate=1e30", "tasks=3"])
    main([*COMMAND, f"--out={tmp_path}"])
    assert {*Store(tmp_path).rows().values("tasks")} == {4}
