"""A nuisance, a world, an objective, an encoder and an experiment each take one new file."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wm_agents
import wm_bench
import wm_envs
from wm_bench.runs.store import Store

COMMAND = [sys.executable, "-c", "import wm_bench.cli as c; c.main()"]
FILES = {
    "wm_envs/nuisance": """
import numpy as np
from wm_envs.nuisance.base import Nuisance

class Glare(Nuisance):
    name, needs_masks = "glare", False

    def apply(self, frames, masks, values):
        return np.clip(frames + 100 * values[:, None, None], 0, 255).astype(np.uint8)
""",
    "wm_agents/objectives": """
from wm_agents.objectives.base import Listing, Objective, mean_square

class Still(Objective):
    decodes = False

    def loss(self, batch):
        _, predicted, following = self.transitions(batch)
        return {"error": mean_square(predicted - following)}

OBJECTIVE = Listing("A new loss", Still)
""",
    "wm_agents/networks/encoders": """
from torch import nn
from wm_agents.networks.images import ImageEncoder

def build(request):
    body = nn.Sequential(nn.AdaptiveAvgPool2d(3), nn.Flatten())
    return ImageEncoder(request.foreground, body, nn.Linear(27, request.width))
""",
    "wm_bench/worlds/scenes": """
import gymnasium as gym
from wm_bench.worlds.scenes.reacher import Reacher, ReacherTasks

spec = gym.spec(Reacher.env)
gym.register("Brief-v0", vector_entry_point=spec.vector_entry_point, max_episode_steps=5)

class Brief(Reacher):
    name, title, env = "brief", "a brief arm", "Brief-v0"
    tasks = ReacherTasks(env, Reacher.scene)

WORLD = Brief()
""",
    "wm_bench/experiments": """
from wm_bench.experiments.on_pixels import Condition, pixel_experiment

FAINT = Condition({"nuisance": "stable", "contrast": 0.1})
EXPERIMENT = pixel_experiment("faint", {"faint": FAINT})
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`wm-bench run` from a copy of the packages with the new files. It gives rows and page."""
    for package in (wm_envs, wm_agents, wm_bench):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    for folder, text in FILES.items():
        (tmp_path / folder / "new.py").write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run(arguments):
        arguments += " --world=brief --preset=smoke --workers=1 --out=run"
        subprocess.run([*COMMAND, "run", *arguments.split()], check=True, cwd=tmp_path)
        return Store(tmp_path / "run").rows(), (tmp_path / "run/report.html").read_text("utf-8")

    return run


def drawn_without_the_files(folder):
    """The page of someone who lacks the new nuisance and objective."""
    for package in ("wm_envs/nuisance", "wm_agents/objectives"):
        (folder / package / "new.py").unlink()
    subprocess.run([*COMMAND, "report", "run", "--out=again.html"], check=True, cwd=folder)
    return (folder / "again.html").read_text("utf-8")


@pytest.mark.slow
def test_a_new_objective_runs_in_a_new_experiment_and_world_and_on_modes(run, tmp_path):
    rows, page = run("faint traps --objectives=new")
    assert {cell.env for cell in rows.where(objective="new")} == {"Brief-v0", "SpectralModes-v0"}
    assert "Faint: a brief arm" in page
    assert "A new loss" in page
    assert "Faint: a brief arm" in drawn_without_the_files(tmp_path)


@pytest.mark.slow
def test_a_new_nuisance_goes_through_the_gauntlet_with_a_new_encoder_and_a_sweep(
    run, tmp_path, capfd
):
    rows, page = run(
        "gauntlet --nuisances=glare --objectives=jepa --set=networks.encoder_kind=new "
        "--sweep=networks.latent=2,3"
    )
    assert {cell.condition for cell in rows} == {"grey", "glare"}
    glare = rows.where(condition="glare", objective="jepa")
    assert [cell.variant for cell in glare] == ["networks.latent=2", "networks.latent=3"]
    assert glare.having("forecast_enters")
    assert not glare.having("patch_share")
    shares = glare.values("nuisance_share")
    assert shares.min() > 0.5
    (line,) = re.findall("<tr><td>JEPA, glare</td>(.*?)</tr>", page)
    assert re.findall(r"\((\d+%)\)", line) == [f"{share:.0%}" for share in shares]
    for path in (tmp_path / "run" / "checkpoints").iterdir():
        assert b"encoder.head.weight" in path.read_bytes()

    file = tmp_path / "wm_envs/nuisance/new.py"
    file.write_text(file.read_text().replace("100", "1"))
    with pytest.raises(subprocess.CalledProcessError):
        run("gauntlet --nuisances=glare --objectives=jepa --seeds=2")
    assert "nuisance.version" in capfd.readouterr().err
    assert "glare" in drawn_without_the_files(tmp_path)
