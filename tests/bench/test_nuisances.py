"""Any nuisance goes through collect, train, evaluate, audit and the gauntlet."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wm_bench
import wm_envs
from wm_bench.cli import main
from wm_envs import datasets

pytestmark = pytest.mark.slow
QUICK = {"world": "reacher", "preset": "smoke"}
VIGNETTE = """
import numpy as np
import wm_envs

class Dark_Top(wm_envs.Nuisance):
    def apply(self, frames, masks, values):
        frames[:, :8] = (100 + 99 * values[..., None, None]).astype(np.uint8)
        return frames
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(VIGNETTE)
    return f"{tmp_path}/own.py:Dark_Top"


def run(out, nuisances, **more):
    given = {"objectives": "jepa", "workers": 1} | QUICK | more
    return wm_bench.run("gauntlet", out=out, nuisances=nuisances, **given)


def trained(rows):
    return {(own.condition, own.variant) for own in rows.query("metric == 'loss'").itertuples()}


def test_an_agent_is_judged_under_the_nuisance_and_the_strength_that_it_trained_with(tmp_path):
    path = tmp_path / "agent.safetensors"
    wm_bench.train(out=path, nuisance="light+twin", set={"strength": 0.2}, **QUICK)
    shares = [
        wm_bench.evaluate(path, **given)["nuisance_share"]
        for given in (
            {},
            {"nuisance": "twin+light"},
            {"nuisance": "light+twin", "set": "strength=1"},
            {"set": {"strength": 0}},
        )
    ]
    assert shares[3] == 0 < shares[0] == shares[1] < shares[2]
    with pytest.raises(ValueError, match="strength is no keyword of nuisance='stable'"):
        wm_bench.train(nuisance="stable", set={"strength": 0.2}, **QUICK)


def test_a_checkpoint_names_a_users_class_and_pictures_and_never_runs_or_reads_them(tmp_path, own):
    Image.effect_noise((40, 40), 50).save(cloth := tmp_path / "cloth.png")
    knobs = {"strength": 0.5, "pictures": str(cloth)}
    agent = wm_bench.train(nuisance=f"{own}+floor", set=knobs, **QUICK)
    described = {"nuisance": "Dark_Top+floor", "strength": 0.5, "pictures": "cloth.png"}
    assert agent.origin["patch"] == described
    with pytest.raises(ValueError, match=r"of your own, Dark_Top\+floor"):
        wm_bench.evaluate(agent)
    with pytest.raises(ValueError, match=r"the pictures cloth\.png"):
        wm_bench.evaluate(agent, nuisance=f"{own}+floor")
    again = wm_bench.evaluate(agent, nuisance=f"{own}+floor", set={"pictures": str(cloth)})
    assert again == wm_bench.evaluate(agent, patch={"nuisance": f"{own}+floor", **knobs})
    verdict = wm_bench.audit(agent, tasks=0, set=FEW).attrs["verdict"]
    assert verdict.startswith("It was trained under Dark_Top+floor, which this audit lacks")
    agent.origin["patch"] = {"nuisance": own}
    with pytest.raises(ValueError, match="of your own"):
        wm_bench.evaluate(agent)


@pytest.mark.parametrize("name", ["own.states", "own.h5", "own-v0"])
def test_a_dataset_holds_the_frames_of_its_nuisance_and_trains_an_agent_of_it(tmp_path, name):
    flags = "--world rooms --episodes 3 --steps 20 --size 36 --nuisance video+twin --strength 0.5"
    format = ["--format", "minari"] if name.endswith("v0") else []
    main(["collect", str(tmp_path / name), *flags.split(), *format])
    renderer = wm_envs.rooms.Renderer(36, wm_envs.nuisance.of("video+twin", strength=0.5))
    states = wm_envs.rooms.SCENE.collect(3, 20, 0)[0]
    expected = renderer(states, renderer.nuisance.sample(3, 20, 0))
    assert np.array_equal(datasets.read(tmp_path / name)[2].pixels, expected[2])
    agent = wm_bench.train(tmp_path / name, preset="smoke")
    assert agent.origin["patch"] == {"nuisance": "video+twin", "strength": 0.5}


def test_a_dataset_under_a_users_class_holds_its_frames_and_opens_without_it(tmp_path, own):
    recipe = datasets.Recipe(3, 20, size=36, patch={"nuisance": own}, world="reacher")
    with pytest.raises(ValueError, match="choose the format hdf5 or minari"):
        datasets.write(recipe, tmp_path / "a.states")
    datasets.write(recipe, tmp_path / "a.h5")
    (tmp_path / "own.py").unlink()
    assert np.ptp(datasets.read(tmp_path / "a.h5")[0].pixels[:, 2:10, 2:-2]) == 0
    agent = wm_bench.train(tmp_path / "a.h5", preset="smoke")
    assert agent.origin["patch"] == {"nuisance": "Dark_Top"}
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["a.h5"]


def test_a_named_patch_keeps_a_keyword_that_undoes_its_own(tmp_path):
    recipe = datasets.Recipe(1, 2, size=36, patch={"nuisance": "large-slow", "patch_size": 1})
    datasets.write(recipe, tmp_path / "a")
    assert datasets.read(tmp_path / "a").recipe.nuisance.patch_size == 1


def test_a_state_file_that_names_code_is_refused(tmp_path, own):
    datasets.write(datasets.Recipe(1, 1, size=18, patch={"nuisance": "light"}), tmp_path / "a")
    contents = (tmp_path / "a").read_bytes().replace(b'"light"', json.dumps(own).encode())
    (tmp_path / "a").write_bytes(contents)
    with pytest.raises(ValueError, match="may not name code"):
        datasets.read(tmp_path / "a")


def test_the_gauntlet_takes_a_users_class_and_refuses_it_once_it_is_edited(tmp_path, own):
    out = tmp_path / "run"
    rows = run(out, [f"{own}+light", "large-slow"])
    assert trained(rows) == {("grey", ""), ("Dark_Top+light", ""), ("large-slow", "")}
    assert {*rows.variant} == {"", "tested-Dark_Top+light", "tested-large-slow"}
    figures = {path.stem for path in (out / "figures").glob("*.png")}
    assert {"gauntlet-reacher-nuisances", "gauntlet-reacher-transfer"} < figures
    (tmp_path / "own.py").write_text(VIGNETTE.replace("99", "9"))
    with pytest.raises(ValueError, match=r"nuisance\.version"):
        run(out, f"{own}+light")
    assert ("Dark_Top+light", "") in trained(run(out, "noise"))


@pytest.mark.parametrize(
    "objective",
    ["jepa", "spr", f"{Path(__file__).parents[2]}/examples/my_objective.py:Contrastive"],
)
def test_a_later_nuisance_meets_the_stored_grey_model_without_a_new_training(tmp_path, objective):
    given = {"objectives": objective, "set": {"tasks": 60}}
    run(tmp_path / "a", "light", **given)
    stamps = {path: path.stat().st_mtime_ns for path in (tmp_path / "a" / "cells").iterdir()}
    later, whole = (
        run(tmp_path / out, "camera", **given).query("variant == 'tested-camera'") for out in "ab"
    )
    assert later.value.tolist() == whole.value.tolist() != []
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    run(tmp_path / "a", "camera", **given)


def test_the_gauntlet_takes_a_class_or_an_instance_that_no_worker_can_import(tmp_path):
    class Blue(wm_envs.Nuisance):
        def apply(self, frames, masks, values):
            frames[..., 2] = (100 + 99 * values[..., None]).astype(np.uint8)
            return frames

    off = type("Off", (Blue,), {})(strength=0)
    shares = run(tmp_path, [Blue, off]).query("metric == 'nuisance_share'")
    assert [*shares.query("value > 0").condition] == ["Blue"]
    assert [*shares.query("value == 0").condition] == ["Off"]


def test_a_strength_is_swept_only_where_it_has_a_bearing(tmp_path):
    rows = run(tmp_path / "a", ["light", "stable"], sweep={"strength": [0, 1]})
    lit = {("light", "strength=0"), ("light", "strength=1")}
    assert trained(rows) == {("grey", ""), ("stable", ""), *lit}
    shares = rows.query("metric == 'nuisance_share'").value.tolist()
    assert shares[0] == 0 < shares[1]
    page = (tmp_path / "a" / "report.html").read_text()
    assert re.search(r"JEPA \(strength=0\) solves \d+% and JEPA \(strength=1\) solves", page)
    for given in ({"set": "strength=0.5"}, {"sweep": "strength=0.5,1"}):
        with pytest.raises(ValueError, match="strength"):
            run(tmp_path / "b", "stable", **given)
    with pytest.raises(ValueError, match="differs from ours"):
        run(tmp_path / "b", wm_envs.nuisance.of("light", strength=0.5))
    assert not (tmp_path / "b").exists()


@pytest.mark.filterwarnings("ignore:The floor is high", "ignore:.*median frame")
def test_another_env_takes_all_but_twin(tmp_path):
    world = wm_bench.GymWorld("Pendulum-v1")
    agent = wm_bench.train(world=world, nuisance="video+paint+camera", preset="smoke")
    assert wm_bench.evaluate(agent, world)["nuisance_share"] > 0
    cells = run(tmp_path / "a", None, world=world, dry_run=True)
    assert len({*cells.condition}) == 9
    assert "twin" not in {*cells.condition}
    with pytest.raises(ValueError, match="twin is only for our scenes"):
        run(tmp_path / "a", "twin", world=world)


class Cloth:
    """Its latent is a corner of the floor, which the arm never reaches."""

    size = 36

    def encode(self, frames):
        return frames[:, 3:6, 3:6].flatten(1).float()


FEW = {"scenes": 64, "share_scenes": 16, "saliency_scenes": 2}


def test_an_audit_says_first_that_a_latent_is_made_of_the_floor():
    rows = wm_bench.audit(Cloth(), world="reacher", nuisances=["floor", "paint"], set=FEW)
    shares = rows.query("metric == 'nuisance_share'")
    assert shares.value.tolist() == pytest.approx([1, 0], abs=0.1)
    assert rows.attrs["verdict"].startswith("Cloth looks at the nuisance floor")


def test_an_audit_takes_the_nuisance_that_an_agent_trained_under(tmp_path):
    agent = wm_bench.train(nuisance="floor", set={"strength": 0.5}, **QUICK)
    rows = wm_bench.audit(agent, tasks=2, set=FEW, out=tmp_path)
    assert {"success", "nuisance_share"} < {*rows.query("condition == 'floor'").metric}
    assert "the nuisance floor (strength=0.5)" in (tmp_path / "report.html").read_text()


def test_the_light_experiment_adds_noise_at_its_own_strength(tmp_path):
    given = {"variants": ["main", "noise"], "set": {"strengths": [0.1]}, "workers": 1} | QUICK
    rows = wm_bench.run("light", out=tmp_path, **given)
    assert {name for name, _ in trained(rows)} == {"grey", "light@0.1", "flicker@0.1"}
    (path,) = (tmp_path / "checkpoints").glob("*_light@0.1_jepa_full_noise_*")
    assert wm_bench.load(path).origin["patch"] == {"nuisance": "light@0.1+noise"}
    assert (tmp_path / "figures" / "light-reacher-strengths.png").exists()
