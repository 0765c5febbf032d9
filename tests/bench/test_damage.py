"""Damaged files end in the right result or in a message, and no finished cell is lost."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import wm_bench
from wm_bench.cli import main
from wm_bench.runs.store import Store
from wm_envs import datasets

DATA = Path(__file__).parents[1] / "data"
RUN = {"world": "reacher", "preset": "smoke", "set": {"data.size": 18}}
SHAPES = [
    b"[]",
    b"{}",
    b"null",
    b'{"cell": {}}',
    b'{"format_version": 3, "experiments": {"a": []}}',
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage") / "run"
    return folder, measured(wm_bench.run("stable-token", out=folder, workers=1, **RUN))


@pytest.fixture
def folder(finished, tmp_path):
    return Path(shutil.copytree(finished[0], tmp_path / "run"))


def measured(results):
    return results[results.metric != "train_seconds"].to_csv(index=False)


def again(folder, **changes):
    return wm_bench.run("stable-token", out=folder, **(RUN | changes))


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("[!.]*")) if path.is_file()}


def damage(files, generator):
    """Cuts, empties, replaces, removes or swaps files, and returns those."""
    first, second = (files[i] for i in generator.choice(len(files), 2, replace=len(files) < 2))
    own, kind = first.read_bytes(), generator.integers(5)
    if kind == 4 and first != second:
        first.write_bytes(second.read_bytes())
        second.write_bytes(own)
        return [first, second]
    if kind == 3:
        first.unlink()
    else:
        first.write_bytes(
            [b"", generator.choice(SHAPES), own[: generator.integers(len(own))]][kind % 3]
        )
    return [first]


@pytest.mark.usefixtures("pool", "undrawn")
@pytest.mark.parametrize("seed", range(25))
def test_a_damaged_folder_gives_the_same_rows_or_names_the_file(seed, folder, finished):
    generator, before = np.random.default_rng(seed), contents(folder)
    kinds = [["cells"], ["cells", "run"], ["details"], ["run"], ["cells", "details", "checkpoints"]]
    files = [path for path in before if path.parent.name in kinds[seed % 5]]
    hurt = damage(files, generator)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            told = measured(again(folder))
        except ValueError as error:
            told = str(error)
    assert told == finished[1] or (folder / "run.json" in hurt and "run.json" in told)
    for warning in caught:
        assert any(path.name in str(warning.message) for path in hurt)
    whole = [path for path in before if path.parent.name == "cells" and path not in hurt]
    for path in whole:
        old, new = (json.loads(own)["metrics"] for own in (before[path], path.read_bytes()))
        assert old | {"train_seconds": 0} == new | {"train_seconds": 0}


@pytest.mark.parametrize("text", [b"[]", b'{"cell": {"experiment": "stable-t'])
def test_a_damaged_cell_is_named_set_aside_and_made_again(text, folder, pool, undrawn, capsys):
    path = next(folder.glob("cells/*_unpredictable_jepa_*"))
    path.write_bytes(text)
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(folder)])
    assert f"{path} is damaged" in capsys.readouterr().err
    again(folder)
    assert f"{path} is damaged" in capsys.readouterr().err
    assert pool.made == [path.stem]
    assert (folder / "damaged" / "cells" / path.name).read_bytes() == text


@pytest.mark.usefixtures("undrawn")
def test_a_damaged_or_misplaced_snapshot_is_set_aside(tmp_path, finished, pool, capsys):
    """A sound one goes on even without run.json, as it holds its settings."""
    with pytest.MonkeyPatch.context() as keeping:
        keeping.setattr(Store, "drop_snapshots", lambda *_: None)
        again(tmp_path, snapshot_seconds=0)
    shutil.rmtree(tmp_path / "cells")
    for name in ("run.json", "results.csv"):
        (tmp_path / name).unlink()
    cut, other, sound = sorted(tmp_path.glob("snapshots/*.pt"))
    other.write_bytes(sound.read_bytes())
    cut.write_bytes(cut.read_bytes()[:5000])
    assert measured(again(tmp_path)) == finished[1]
    told = capsys.readouterr().err
    assert f"{cut} is damaged" in told
    assert f"{other} is damaged: it is of another training" in told
    assert told.count("goes on from a snapshot") == 1


@pytest.mark.usefixtures("undrawn")
def test_without_run_json_cells_keep_to_their_settings(folder, finished, pool):
    for name in ("run.json", "results.csv"):
        (folder / name).unlink()
    before = contents(folder)
    for other in ({"preset": "demo"}, {"set": {}}):
        with pytest.raises(ValueError, match=r"\.json was made with the preset smoke data.size=18"):
            again(folder, **other)
    assert contents(folder) == before
    assert measured(again(folder)) == finished[1]
    assert pool.made == []


def test_a_cell_from_other_settings_is_not_reported_with_these(folder, capsys):
    path = next(folder.glob("cells/*_stable_jepa_full_seed0.json"))
    record = json.loads(path.read_text())
    record["made_with"]["settings"]["training"]["steps"] = 11
    path.write_text(json.dumps(record))
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(folder)])
    assert "training.steps is 11 there and 10 here" in capsys.readouterr().err


@pytest.mark.usefixtures("undrawn")
def test_an_edited_run_json_does_not_mix_cells_of_two_settings(folder, finished, pool):
    text = (path := folder / "run.json").read_text()
    path.write_text(text.replace('"tasks": 4', '"tasks": 5'))
    with pytest.raises(ValueError, match=r"run\.json was edited"):
        again(folder, seeds=2)
    path.write_text(json.dumps(json.loads(text), sort_keys=True))
    assert measured(again(folder)) == finished[1]
    assert pool.made == []


def test_another_runs_run_json_is_named(folder, capsys):
    shutil.copy(DATA / "format-3" / "stopped" / "run.json", folder)
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(folder)])
    assert "run.json does not list stable-token" in capsys.readouterr().err


def test_missing_details_are_named(folder):
    shutil.rmtree(folder / "details")
    rows = Store(folder).rows().where(objective="jepa", variant="")
    with pytest.warns(UserWarning, match=r"seed0\.json is missing"):
        assert rows.first_details() == {}


def test_a_cell_without_measurements_is_damaged(folder):
    path = next(folder.glob("cells/*_stable_jepa_full_seed0.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"metrics": {}}))
    with pytest.raises(ValueError, match="holds no measurement"):
        Store(folder).rows()


def test_released_cells_without_their_run_json_are_not_relabelled(tmp_path):
    shutil.copytree(DATA / "format-3" / "run" / "cells", tmp_path / "cells")
    with pytest.raises(ValueError, match="does not say which settings made it"):
        wm_bench.run("stable-token", out=tmp_path, preset="smoke")


def test_an_unfinished_page_names_its_missing_cells(folder):
    assert "nfinished" not in (folder / "report.html").read_text()
    (path := next(folder.glob("cells/*_unpredictable_jepa_*"))).unlink()
    (folder / "report.html").write_text("<!doctype")
    main(["report", str(folder)])
    page = (folder / "report.html").read_text()
    assert "Unfinished: this lacks 1 of its cells" in page
    assert f">{path.stem}</td>" in page


@pytest.mark.parametrize(
    ("experiment", "flag", "change", "cause"),
    [
        ("stable-token", "--set", "tasks=0", "tasks must be at least 1"),
        ("stable-token", "--set", "data.size=37", "multiple of 18"),
        ("stable-token", "--set", "data.steps=3", "needs episodes of 15 steps"),
        ("stable-token", "--sweep", "data.size=18,37", "with data.size=37"),
        ("push", "--set", "tunings.dreamer.networks.predictor=[]", "at least one hidden layer"),
        ("modes", "--set", "latent=99", "latent=99"),
        ("modes", "--set", "training_episodes=99999999", "may be 10,000,000 at most"),
        ("stable-token", "--set", "tasks=1000000000000", "tasks may be 1,000,000 at most"),
        ("stable-token", "--sweep", "data.episodes=9,99999999", "data.episodes may be"),
        ("stable-token", "--set", "probe_scenes=1", "at least 2"),
    ],
)
def test_settings_that_cannot_run_are_refused_with_nothing_written(
    experiment, flag, change, cause, tmp_path, pool, capsys
):
    only = ["--objectives=dreamer"] if experiment == "push" else []
    with pytest.raises(SystemExit, match="2"):
        main(["run", experiment, "--preset=smoke", flag, change, f"--out={tmp_path}/run", *only])
    assert cause in capsys.readouterr().err
    assert pool.made == []
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    "text",
    [
        "import sys; sys.exit()",
        "from wm_agents.objectives import JEPA\nclass Mine(JEPA):\n def loss(self, batch): exit(0)",
    ],
)
def test_an_exit_in_a_users_code_is_an_error(text, tmp_path, capsys):
    (tmp_path / "own.py").write_text(text)
    flags = [f"--objective={tmp_path}/own.py:Mine", f"--out={tmp_path}/model", "--preset=smoke"]
    with pytest.raises(SystemExit, match="2"):
        main(["train", *flags])
    assert "SystemExit" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["/proc/model", "file/model", "x" * 250])
def test_a_model_that_could_not_be_saved_is_not_trained(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    monkeypatch.setattr("wm_agents.trainer.train", lambda *_: pytest.fail("it trained"))
    with pytest.raises(OSError, match="cannot be written"):
        wm_bench.train(out=out, preset="smoke")


def test_collect_warns_of_a_name_that_promises_another_format(tmp_path):
    with pytest.warns(UserWarning, match="a state file, and no npz"):
        main(["collect", f"{tmp_path}/data.npz", "--episodes=2"])
    assert len(datasets.read(tmp_path / "data.npz")) == 2


def test_help_works_in_an_encoding_without_greek():
    code = (
        "from wm_bench.cli import *\nfor name in COMMANDS:\n try: main([name, '--help'])\n"
        " except SystemExit as end: assert not end.code, name"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"--sigma2" in subprocess.check_output([sys.executable, "-c", code], env=environment)


@pytest.mark.slow
def test_a_schedulers_signal_to_a_whole_run_acts_as_ctrl_c(tmp_path, launch):
    flags = "--preset=smoke", "--seeds=50", f"--out={tmp_path}", "--workers=1"
    run = launch("run", "traps", *flags, start_new_session=True)
    next(line for line in run.stderr if line.startswith("[2/"))
    os.killpg(run.pid, signal.SIGTERM)
    assert run.stderr.read().endswith("wm-bench: interrupted\n")
    assert run.wait() == 130
    assert len((tmp_path / "results.csv").read_text().splitlines()) > 2
    assert not (tmp_path / "failures").exists()


def test_a_terminated_collect_leaves_nothing(tmp_path, launch):
    run = launch("collect", tmp_path / "push.h5", "--episodes=5000")
    while not [*tmp_path.glob(".partial-*/*")] and run.poll() is None:
        time.sleep(0.05)
    run.terminate()
    assert run.wait() == 130
    assert not [*tmp_path.iterdir()]


def episodes_of(path):
    return [[np.asarray(own).tobytes() for own in vars(e).values()] for e in datasets.read(path)]


@pytest.mark.parametrize("format", datasets.FORMATS)
def test_a_damaged_dataset_gives_the_same_episodes_or_its_name(format, tmp_path):
    datasets.write(datasets.Recipe(3, 5, size=18), clean := tmp_path / "clean" / "log-v0", format)
    expected = episodes_of(clean)
    for seed in range(30):
        copy = Path(shutil.copytree(clean.parent, tmp_path / str(seed)))
        damage([*contents(copy)], np.random.default_rng(seed))
        try:
            found = episodes_of(copy / "log-v0")
        except (ValueError, OSError) as error:
            found = str(error)
        assert found == expected or "log-v0" in found


def test_a_damaged_checkpoint_gives_its_name(finished, tmp_path):
    clean = next(finished[0].glob("checkpoints/*")).read_bytes()
    size = int.from_bytes(clean[:8], "little")
    header, path = json.loads(clean[8 : 8 + size]), tmp_path / "model"
    for seed in range(30):
        generator = np.random.default_rng(seed)
        path.write_bytes(clean)
        if seed % 2:
            damage([path], generator)
        else:
            name, text = (
                generator.choice(["model", "agent"]),
                generator.choice(["", "[]", "{}", '{"a']),
            )
            own = json.dumps(header | {"__metadata__": header["__metadata__"] | {name: text}})
            path.write_bytes(len(own).to_bytes(8, "little") + own.encode() + clean[8 + size :])
        with pytest.raises((ValueError, OSError), match=str(path)):
            wm_bench.load(path)
