import csv
import json
import re
import shutil

import pytest
import torch

from wm_agents import checkpoint
from wm_bench.cli import main
from wm_bench.runs.store import Store

SCORES = "scores --variance 2 2.6 --persistence 0.6 -0.3 --control 0.55 0 --k 1"
EXPERIMENTS = [
    "modes",
    "traps",
    "boundary",
    "fingerprint",
    "horizon",
    "circles",
    "push",
    "stable-token",
    "retention",
    "latent-width",
    "model-free",
]
REMOVED = {
    "tunings.vae": ("pace", "window", "blind", "learning_rate", "batch"),
    "training": ("blind",),
    "planner": ("block", "memory"),
}
"""Paths that an earlier release's --set took."""
SMOKE = ["--preset", "smoke", "--device", "cpu"]


def read(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def untimed(rows):
    return [row for row in rows if row["metric"] != "train_seconds"]


def keep(folder, pattern):
    for path in (folder / "cells").iterdir():
        if not path.match(pattern):
            path.unlink()


def refusal(arguments, capsys):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    output = capsys.readouterr()
    assert stop.value.code == 2
    assert output.out == ""
    return output.err


def run_into(folder, experiments):
    main(["run", *experiments, *SMOKE, "--first-seed", "7", "--workers", "2", "--out", str(folder)])
    return folder


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    quick = ["modes", "boundary", "push", "stable-token", "model-free"]
    return run_into(tmp_path_factory.mktemp("smoke"), quick)


@pytest.fixture(scope="module")
def every(smoke, tmp_path_factory):
    return run_into(shutil.copytree(smoke, tmp_path_factory.mktemp("every") / "run"), EXPERIMENTS)


@pytest.fixture
def copy(smoke, tmp_path):
    return shutil.copytree(smoke, tmp_path / "run")


@pytest.mark.slow
def test_a_run_has_a_row_for_every_cell(every):
    rows = read(every)
    assert ",".join(rows[0]) == "experiment,env,condition,objective,form,variant,seed,metric,value"

    def found(experiment, metric, *columns):
        chosen = (r for r in rows if (r["experiment"], r["metric"]) == (experiment, metric))
        return sorted(" ".join(row[column] for column in columns) for row in chosen)

    assert len(found("modes", "cost")) == 2 * (5 + 6 + 2)
    assert (
        len(found("modes", "r2_mode_7")) == len(found("modes", "predicted_mode_0")) == 2 * (5 + 6)
    )
    assert len(found("traps", "optimal_loss")) == 5 * 5
    assert found("stable-token", "patch_share", "condition") == ["grey", "stable", "unpredictable"]
    solved = found("stable-token", "success", "objective", "condition", "variant")
    assert [name.removeprefix("jepa ") for name in solved if "jepa" in name] == [
        *("grey ", "grey tested-stable", "stable ", "stable tested-grey", "unpredictable ")
    ]
    assert set(found("retention", "success", "objective", "variant")) == {
        *("jepa ", "jepa fresh-goal", "random ", "walk ")
    }
    assert found("push", "success", "objective", "form") == [
        *("dreamer full", "e2c full", "jepa full", "obs full"),
        *("oracle reference", "random reference", "vae full", "walk reference"),
    ]
    assert found("push", "loss_reward", "objective") == ["dreamer"]
    assert set(found("traps", "loss_reward", "form", "variant")) == {"full ", "full no-reward"}
    assert len(set(found("boundary", "r2_mode_1", "objective", "condition"))) == 5 * (2 * 2 + 2)
    assert len(found("horizon", "predictability_mode_1")) == 5 * 6
    assert len(found("circles", "r2_mode_2")) == 5 + 3
    assert found("model-free", "cost", "objective") == ["no-action", "oracle", "ppo", "sac"]
    assert {row["seed"] for row in rows} == {"7"}


@pytest.mark.slow
def test_the_page_is_one_file_with_every_experiment(every):
    page = (every / "report.html").read_text("utf-8")
    assert re.findall('<section id="(.*?)"', page) == EXPERIMENTS
    sections = page.split("<section")[1:]
    assert all('src="data:image/png;' in section for section in sections)
    figures = page.count('src="data:image/png;')
    assert page.count('src="') == figures + page.count('src="data:image/gif;') == figures + 1
    assert "these figures mean nothing" in page
    assert len(list((every / "figures").glob("*.pdf"))) == figures


@pytest.mark.slow
def test_every_trained_model_has_a_checkpoint_that_opens(every):
    models = [checkpoint.load(path) for path in (every / "checkpoints").iterdir()]
    assert len(models) == (2 + 5) * (5 + 6) + 8 + 5 + 3 + 6 + 10


def test_a_stopped_run_resumes_to_the_same_rows_on_one_worker(smoke, copy, capsys):
    for name in (
        "modes_task-a_e2c_linear",
        "modes_task-b_dreamer_full",
        "boundary_a0.7500-p0.6000_jepa_linear",
        "stable-token_stable_jepa_full",
    ):
        (copy / "cells" / f"{name}_seed7.json").unlink()
    chosen = ["modes", "boundary", "stable-token"]
    main(["run", *chosen, *SMOKE, "--first-seed=7", "--workers=1", f"--out={copy}"])
    assert "61 of 65 cells are already done" in capsys.readouterr().err
    resumed, whole = ([r for r in read(f) if r["experiment"] in chosen] for f in (copy, smoke))
    assert untimed(resumed) == untimed(whole)


def test_more_seeds_extend_a_run(copy):
    keep(copy, "modes_*")
    main(
        [
            "run",
            "modes",
            *SMOKE,
            "--first-seed=7",
            "--seeds=2",
            "--objectives",
            "jepa",
            "--forms=full",
            f"--out={copy}",
        ]
    )
    added = {f"{row['objective']} {row['form']}" for row in read(copy) if row["seed"] == "8"}
    assert added == {"jepa full", "no-action reference", "oracle reference"}
    assert "seeds 7, 8" in (copy / "report.html").read_text("utf-8")


def test_a_setting_reaches_the_model_the_folder_and_the_page(tmp_path):
    changes = ["tunings.jepa.networks.encoder_kind=cnn", "tunings.jepa.losses.regulariser=vicreg"]
    main(
        [
            "run",
            "push",
            *SMOKE,
            "--objectives=jepa",
            f"--out={tmp_path}",
            *(f"--set={change}" for change in changes),
        ]
    )
    (model,) = map(checkpoint.load, (tmp_path / "checkpoints").iterdir())
    assert model.networks.settings.encoder_kind == "cnn"
    assert "loss_variance" in {row["metric"] for row in read(tmp_path)}
    assert '"regulariser": "vicreg"' in (tmp_path / "run.json").read_text()
    assert changes[1] in (tmp_path / "report.html").read_text("utf-8")


def test_a_setting_that_fails_in_training_can_be_put_right_in_the_same_folder(tmp_path, capsys):
    command = ["run", "stable-token", *SMOKE, "--workers=1", f"--out={tmp_path}"]
    said = refusal([*command, "--set", "data.block=200"], capsys)
    assert "needs episodes of" in said
    assert not (tmp_path / "run.json").exists()
    main([*command, "--set", "data.block=2"])
    assert {row["condition"] for row in read(tmp_path)} == {"grey", "stable", "unpredictable"}


def test_a_second_runner_is_refused(copy, capsys):
    with Store(copy).locked():
        assert "another run is writing" in refusal(["run", "modes", *SMOKE, "--out", copy], capsys)


def test_other_settings_in_the_same_folder_are_refused(smoke, copy, capsys):
    assert "training_episodes is 20 there" in refusal(["run", "modes", "--out", copy], capsys)
    assert (copy / "run.json").read_bytes() == (smoke / "run.json").read_bytes()


def test_a_file_that_is_not_ours_is_never_overwritten(smoke, tmp_path, capsys):
    (page := tmp_path / "page.html").write_text("mine")
    assert "not a report of ours" in refusal(["report", smoke, "--out", page], capsys)
    assert page.read_text() == "mine"
    (tmp_path / "results.csv").write_text("mine")
    assert "not from a run" in refusal(["run", "modes", "--out", tmp_path], capsys)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_one_page_shows_several_runs_whose_names_stay_text(copy, tmp_path):
    folder = shutil.copytree(copy, tmp_path / "a&b")
    keep(copy, "modes_*")
    keep(folder, "*oracle*")
    main(["report", str(copy), str(folder), "--out", str(tmp_path / "both.html")])
    page = (tmp_path / "both.html").read_text("utf-8")
    assert re.findall('<section id="(.*?)"', page) == [
        "unfinished",
        *("run2-comparison", "run1-modes", "run2-modes", "run2-push", "run2-model-free"),
    ]
    assert "a&amp;b" in page
    assert (tmp_path / "both-figures" / "run1-modes-kept.png").exists()


def test_a_damaged_or_newer_run_is_refused(copy, capsys):
    (copy / "cells" / "push_grey_vae_full_seed7.json").write_text('{"cell":')
    assert "push_grey_vae_full_seed7.json is damaged" in refusal(["report", copy], capsys)
    (copy / "run.json").write_text('{"format_version": 99}')
    assert "run format 99" in refusal(["report", copy], capsys)


def test_scores_prints_json_alone(capsys):
    main([*SCORES.split(), "--sigma2", "1", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert list(result) == ["vae", "obs", "e2c", "dreamer", "jepa"]
    assert result["vae"] == {"scores": pytest.approx([1.25, 1.85]), "kept": [1]}
    assert result["jepa"] == {"scores": pytest.approx([0.91, 0.09]), "kept": [0]}


def test_scores_marks_the_kept_modes_in_its_table(capsys):
    main(SCORES.split())
    assert re.findall(r"(\S+)\*", capsys.readouterr().out) == [
        "0.910",
        "1.093",
        "0.932",
        "0.910",
        "0.550",
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (SCORES.replace("0.55", "0.65"), "must be at most 1, but mode 0"),
        (SCORES.replace("2.6", "0"), "variance must be above 0"),
        (SCORES.replace("2.6", "2.6 1"), "unequal length"),
        (SCORES.replace("2.6", "nan"), "NaN"),
        (SCORES.replace("--k 1", "--k 3"), "k must be"),
        ("run", "name an experiment"),
        ("run model-free --objectives vae", "takes no --objectives"),
        ("run mode", "unknown experiment 'mode'; valid: 'boundary', "),
        ("run modes --preset huge", "unknown preset 'huge'"),
        ("run modes --objectives gan", "unknown objective 'gan'"),
        ("run modes --objectives no.py:Mine", "No such file"),
        ("run modes --objectives nothing:Mine", "no module nothing"),
        ("run modes --objectives ./mine:Mine", "must end in .py"),
        ("run modes --gpus 0.5", "--gpus needs --ray"),
        ("run modes --ray head", "--ray takes auto, HOST:PORT"),
        ("run push --set planner.method=ilqr", "valid: cem, mppi"),
        ("run retention --set retentions=[2]", "a retention must be between 0 and 1"),
        ("run push --world arm", "unknown world 'arm'; valid: push, reacher"),
        ("run modes --world reacher", "--world is for the experiments on pixels"),
        ("run stable-token --variants vit", "unknown variant 'vit'; valid: 'main', "),
        ("run gauntlet --objectives vae --variants inverse", "no model of gauntlet has the var"),
        ("run cures", "in place of cures, run gauntlet --objectives jepa --nuisances stable"),
        ("run push-traps", "in place of push-traps, run gauntlet --nuisances stable"),
        ("run gauntlet --nuisances fog", "unknown nuisance 'fog'; valid: 'grey', "),
        ("run push --nuisances stable", "--nuisances is for the gauntlet"),
        ("collect a.states --world arm", "unknown world 'arm'"),
        ("train --out a --world arm", "unknown world 'arm'"),
        ("evaluate nothing", "No such file"),
        ("run gauntlet --set conditions.grey.nuisance=stable", "unknown setting 'conditions'"),
        ("run modes --seeds 0", "--seeds"),
        ("run modes --first-seed -1", "--first-seed"),
        ("run modes --workers 0", "--workers"),
        ("run modes --sedes 2", "--sedes"),
        ("run modes --device cuda", "no CUDA GPU"),
        ("run modes --forms whole", "unknown form 'whole'"),
        ("run push --forms linear", "no model of push has the form linear"),
        ("run circles --preset paper", "valid: 'smoke', 'demo', 'laptop'"),
        ("run push --set tasks", "NAME=VALUE"),
        ("run push --set training.stepz=3", "unknown setting 'training.stepz'; valid: steps, "),
        ("run push --set training.steps=1.5", "training.steps must be int, got 1.5"),
        ("run push --set training=3", "training is a group of settings"),
        ("run push --set tunings.jepa.losses.regulariser=none", "unknown regulariser 'none'"),
        ("run push --set training.learning_rate=-1", "finite and at least 0"),
        ("run push --set distance_floor=NaN", "finite and at least 0"),
        ("run push --set training.betas=[0.9]", "must be tuple[float, float]"),
        ("run push --set tunings.vae.data.window=1", "window must be an integer of at least 2"),
        *(
            (f"run push --set {path}=2", f"unknown setting '{path}'; valid: ")
            for group, names in REMOVED.items()
            for path in (f"{group}.{name}" for name in names)
        ),
        ("run push --set tunings.vae.networks.latent=0", "latent must be at least 1"),
        ("run modes --set losses.regulariser=vicreg", "set full.regulariser"),
        ("report nowhere", "no run.json"),
    ],
)
def test_bad_input_gets_its_cause_and_changes_nothing(
    command, cause, capsys, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert cause in refusal(command.split(), capsys)
    assert not list(tmp_path.iterdir())
