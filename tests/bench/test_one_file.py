"""An objective, an encoder, a world and an experiment each take one new file."""

import subprocess
import sys

import pytest

from wm_bench.runs.store import Store

FILES = {
    "wm_agents.objectives": """
from wm_agents.objectives.base import Listing, Objective, mean_square

class Still(Objective):
    decodes = False

    def loss(self, batch):
        _, predicted, following = self.transitions(batch)
        return {"error": mean_square(predicted - following)}

OBJECTIVE = Listing("A new loss", Still)
""",
    "wm_agents.networks.encoders": """
from torch import nn
from wm_agents.networks.images import ImageEncoder

def build(request):
    body = nn.Sequential(nn.AdaptiveAvgPool2d(3), nn.Flatten())
    return ImageEncoder(request.foreground, body, nn.Linear(27, request.width))
""",
    "wm_bench.worlds": """
import gymnasium as gym
from wm_bench.worlds.scenes.reacher import Reacher

spec = gym.spec(Reacher.env)
gym.register("Brief-v0", vector_entry_point=spec.vector_entry_point, max_episode_steps=5)

class Brief(Reacher):
    name, title, env = "brief", "a brief arm", "Brief-v0"

WORLD = Brief()
""",
    "wm_bench.experiments": """
from wm_bench.experiments.on_pixels import defining, pixel_experiment
from wm_bench.report import pixels
from wm_bench.report.section import LABELS, Section

def section(rows, world):
    groups = {LABELS[name]: rows.where(objective=name) for name in rows.objectives()}
    return Section(f"Faint in {world.title}", "", "", [pixels.table(groups, world)])

LAWS = {"faint": {"nuisance": "stable", "contrast": 0.1}}
EXPERIMENT = pixel_experiment(
    "faint", lambda world: defining(world.presets("nuisance"), conditions=LAWS), section
)
""",
}
SITE = """
import importlib.machinery, pathlib, sys

class Finder:
    "Gives each package a second folder, as if the new file lay in its own."

    def find_spec(name, path, target=None):
        if (folder := pathlib.Path(__file__).with_name(name)).is_dir() and "." in name:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            spec.submodule_search_locations.append(str(folder))
            return spec

sys.meta_path.insert(0, Finder)
"""


@pytest.mark.slow
def test_four_new_files_run_together(tmp_path, monkeypatch):
    for package, text in FILES.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "new.py").write_text(text)
    (tmp_path / "sitecustomize.py").write_text(SITE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [sys.executable, "-c", "import wm_bench.cli as c; c.main()", "run", "faint", "traps"]
    command += ["--world=brief", "--objectives=new", "--preset=smoke", "--workers=1"]
    subprocess.run([*command, f"--out={tmp_path / 'all'}"], check=True)
    rows = Store(tmp_path / "all").rows().where(objective="new")
    assert {cell.env for cell in rows} == {"Brief-v0", "SpectralModes-v0"}
    page = (tmp_path / "all" / "report.html").read_text("utf-8")
    assert "Faint in a brief arm" in page
    assert "A new loss" in page

    command.remove("traps")
    change = "--set=tunings.new.networks.encoder_kind=new"
    subprocess.run([*command, change, f"--out={tmp_path / 'encoder'}"], check=True)
    (path,) = (tmp_path / "encoder" / "checkpoints").iterdir()
    assert b"encoder.head.weight" in path.read_bytes()
