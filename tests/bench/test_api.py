"""The five functions, as a script and a notebook call them."""

import csv
import inspect
import json
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import wm_bench
from wm_bench.cli import COMMANDS, main
from wm_envs.datasets.choice import Choice

TOYS = Path(__file__).parents[1] / "toys.py"
DEFINITIONS = """
import wm_bench
from dataclasses import dataclass
from wm_agents.objectives import JEPA

SCALE = 2

def doubled(value):
    return SCALE * value

class Mine(JEPA):
    @dataclass
    class Settings:
        tau: float = 0.5

    def loss(self, batch):
        terms = super().loss(batch)
        return terms | {"told": 0 * terms["prediction"] + doubled(self.settings.tau)}

gym.register("Mine-v0", Dot)
"""
USE = """
given = dict(world="gym:Mine-v0", objectives=[Mine], preset="smoke", out="run", workers=1)
rows = wm_bench.run("push", policy=rightwards, set={"Mine.tau": 3}, **given)
agent = wm_bench.load("run/checkpoints/push@Mine-v0_grey_Mine_full_seed0.safetensors", Mine)
print(rows.set_index("metric").value["loss_told"], agent.model.settings.tau)
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(TOYS.read_text() + DEFINITIONS + "print('once')" + USE)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.split() == ["once", "6.0", "3"]


@pytest.mark.slow
def test_a_notebook_uses_its_own_classes_and_is_told_when_they_have_changed(tmp_path):
    again = f"{USE.splitlines()[2]}; print(len(rows))"
    cells = [TOYS.read_text(), DEFINITIONS, USE, DEFINITIONS, again, "SCALE = 4", again, "print(1)"]
    book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(book, allow_errors=True, resources={"metadata": {"path": tmp_path}}).execute()

    def told(number, name):
        return "".join(own.text for own in book.cells[number].outputs if own.get("name") == name)

    assert told(2, "stdout").split() == ["6.0", "3"]
    assert "ipywidgets" not in str(book.cells[2].outputs)
    assert "3 of 3 cells are already done" in str(book.cells[4].outputs)
    error = book.cells[6].outputs[-1]
    assert (error.ename, "another version of Mine" in error.evalue) == ("ValueError", True)
    assert told(7, "stdout") == "1\n"


@pytest.mark.parametrize("name", ["run", "train", "audit", "settings", "spectrum"])
def test_a_function_takes_every_flag_of_its_command_with_the_same_default(name):
    flags, arguments = (
        inspect.signature(own).parameters for own in (COMMANDS[name], getattr(wm_bench, name))
    )
    if "reading" in flags:
        assert arguments["reading"].kind == inspect.Parameter.VAR_KEYWORD
        assert vars(flags["reading"].default).keys() == vars(Choice()).keys()
    for flag in flags.keys() - {"json", "reading"}:
        if flags[flag].default not in (inspect.Parameter.empty, ()) and flag != "images":
            assert arguments[flag].default == flags[flag].default
        assert flag in arguments


@pytest.mark.slow
def test_run_returns_its_results_file_and_raises_for_a_failed_cell(tmp_path):
    given = {"preset": "smoke", "set": "side=1", "workers": 1, "out": str(tmp_path)}
    rows = wm_bench.run("fingerprint", objectives="vae", seeds=2, **given)
    with (tmp_path / "results.csv").open() as file:
        stored = [*csv.DictReader(file)]
    typed = [row | {"seed": int(row["seed"]), "value": float(row["value"])} for row in stored]
    assert rows.to_dict("records") == typed
    assert rows.attrs["report"].exists()
    with pytest.raises(wm_bench.CellsFailed, match="luck") as failure:
        wm_bench.run("fingerprint", objectives=f"{TOYS.parent}/bench/mine.py:Raises", **given)
    assert "raise RuntimeError" in failure.value.__notes__[0]


def test_spectrum_returns_what_the_command_prints(tmp_path, capsys):
    observations = np.random.default_rng(0).normal(size=(40, 30, 3)).cumsum(1)
    np.savez(path := tmp_path / "log.npz", observations=observations)
    main(["spectrum", str(path), "--k=1", "--json"])
    assert wm_bench.spectrum(str(path), k=1) == json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: wm_bench.run("stable"), "unknown experiment 'stable'"),
        (lambda: wm_bench.run([]), "name an experiment"),
        (lambda: wm_bench.run("modes", seeds=1.5), "--seeds"),
        (lambda: wm_bench.run("modes", objectives=[3]), "a name, a class or a function"),
        (lambda: wm_bench.run("modes", log="mlflow"), "unknown log 'mlflow'"),
        (lambda: wm_bench.run("modes", sweep={"a": 1}), "a list of values"),
        (lambda: wm_bench.train(preset="huge"), "unknown preset"),
        (lambda: wm_bench.load("nothing.safetensors"), "nothing.safetensors"),
        (lambda: wm_bench.audit("nothing.pt"), "nothing.pt does not exist"),
        (lambda: wm_bench.spectrum("nothing.npz", 1), "nothing.npz"),
    ],
)
def test_bad_input_raises_and_leaves_nothing(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, OSError), match=cause):
        call()
    assert not any(tmp_path.iterdir())
