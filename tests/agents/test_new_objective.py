"""An objective takes one new file, with its score and its subspace."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wm_agents

FILE = """
import numpy as np

from wm_agents.objectives.base import Listing, Objective


class Fickle(Objective):
    "Keeps what changes most."

    decodes = False

    def loss(self, batch):
        latents, _, following = self.transitions(batch)
        return {"overlap": (latents * following).mean()}


def score(variance, predictability, control, weights):
    return 1 - predictability + control


def subspace(problem):
    rising = np.linalg.eigh(problem.data.change).eigenvectors
    return problem.keeping(rising[:, -problem.k :])


OBJECTIVE = Listing("Fickleness", Fickle)
"""
PROGRAM = """
import json, sys
import numpy as np
from wm_agents import theory
from wm_agents.spectrum.subspaces import kept_subspaces, subject

variance, persistence = np.array([3.0, 2, 1]), np.array([0.9, 0.1, 0.5])
weights = theory.LossWeights()
for name in theory.OBJECTIVE_NAMES:
    theory.solve(name, variance, persistence**2, 1, weights)
found = {"torch": "torch" in sys.modules, "scored": theory.SCORED}

solution = theory.solve("fickle", variance, persistence**2, 1, weights, np.full(3, 0.01))
now, lag = np.diag(variance), np.diag(variance * persistence)
kept = kept_subspaces(np.block([[now, lag], [lag, now]]), 3, 1, weights)["fickle"]
found |= {"scores": solution.scores, "kept": solution.kept, "subject": subject("fickle")}
print(json.dumps(found | {"retained": kept.retained(variance).tolist()}))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs a program on a copy of the package that has the new file, and gives what it prints."""
    folder = tmp_path_factory.mktemp("package")
    package = shutil.copytree(Path(wm_agents.__file__).parent, folder / "wm_agents")
    (package / "objectives" / "fickle.py").write_text(FILE)
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    return lambda *words: subprocess.check_output([sys.executable, "-c", *words], env=variables)


@pytest.fixture(scope="module")
def found(python):
    return json.loads(python(PROGRAM))


def test_the_theory_finds_its_score(found):
    assert "fickle" in found["scored"]
    assert "tdmpc" not in found["scored"]
    assert found["scores"] == pytest.approx([0.2, 1.0, 0.76])
    assert found["kept"] == [1]


def test_the_spectrum_finds_its_subspace_and_its_name(found):
    assert found["retained"] == pytest.approx([0, 1, 0], abs=1e-6)
    assert found["subject"] == "Fickleness"


def test_the_command_says_what_it_keeps(python, tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 30, 3))
    np.savez(log := tmp_path / "log.npz", observations=values[..., :2], actions=values[:, 1:, 2:])
    program = "import sys; from wm_bench.cli import main; main(sys.argv[1:])"
    assert b"Fickleness" in python(program, "spectrum", str(log), "--k", "1")


def test_the_articles_scores_still_load_no_torch(found):
    assert not found["torch"]
