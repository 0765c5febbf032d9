"""Against weights that stable-worldmodel's own classes hold, and its own function writes."""

import copy
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import pytest
import torch
from torch import nn

import wm_bench
import wm_envs  # noqa: F401
from wm_agents.agent import Agent
from wm_agents.world_model import StatefulModel
from wm_bench.foreign.leworldmodel import load

SIZE, LATENT = 18, 12
STATISTICS = {"action_mean": [0.1, -0.2], "action_std": [0.3, 0.5]}
PACKAGE = "stable_worldmodel.wm.lewm"
MLP = {
    "_target_": f"{PACKAGE}.module.MLP",
    "input_dim": LATENT,
    "output_dim": LATENT,
    "hidden_dim": 20,
    "norm_fn": {"_target_": "torch.nn.BatchNorm1d", "_partial_": True},
}
VIT = {"hidden_size": LATENT, "num_hidden_layers": 2, "intermediate_size": 16}
CONFIG = {
    "_target_": f"{PACKAGE}.LeWM",
    "encoder": {
        "_target_": "stable_pretraining.backbone.utils.vit_hf",
        "size": "tiny",
        "patch_size": 6,
        "image_size": SIZE,
        "pretrained": False,
        "use_mask_token": False,
        **VIT,
    },
    "predictor": {
        "_target_": f"{PACKAGE}.module.Predictor",
        "num_frames": 3,
        "input_dim": LATENT,
        "hidden_dim": LATENT,
        "output_dim": LATENT,
        "depth": 2,
        "heads": 2,
        "mlp_dim": 24,
        "dim_head": 8,
        "dropout": 0.1,
        "emb_dropout": 0.0,
    },
    "action_encoder": {
        "_target_": f"{PACKAGE}.module.Embedder",
        "input_dim": 10,
        "emb_dim": LATENT,
    },
    "projector": MLP,
    "pred_proj": MLP,
}
VARIANTS = {
    "the published form": {},
    "one frame": {"predictor": {"num_frames": 1}},
    "a wider predictor": {
        "predictor": {"hidden_dim": 16, "output_dim": 14},
        "pred_proj": {"input_dim": 14},
    },
    "one head": {"predictor": {"heads": 1, "dim_head": LATENT}},
    "no projectors": {"projector": None, "pred_proj": None},
    "a mask token": {"encoder": {"use_mask_token": True}},
    "layer norms": {"projector": {"norm_fn": {"_target_": "torch.nn.LayerNorm"}}},
}


def changed(changes, config=CONFIG):
    return config | {
        key: config[key] | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def write(swm, root, config):
    """Their model, with nothing left at a starting value of 0 or 1, and the folder it is in."""
    from omegaconf import OmegaConf
    from stable_worldmodel.wm.lewm import module
    from transformers import ViTConfig, ViTModel

    def part(kind, name):
        if config[name] is None:
            return None
        fields = {key: value for key, value in config[name].items() if key != "_target_"}
        if "norm_fn" in fields:
            fields["norm_fn"] = getattr(nn, fields["norm_fn"]["_target_"].split(".")[-1])
        return kind(**fields)

    torch.manual_seed(0)
    vit = ViTConfig(num_attention_heads=3, image_size=SIZE, patch_size=6, **VIT)
    model = swm.wm.LeWM(
        ViTModel(vit, add_pooling_layer=False, use_mask_token=config["encoder"]["use_mask_token"]),
        part(module.Predictor, "predictor"),
        part(module.Embedder, "action_encoder"),
        part(module.MLP, "projector"),
        part(module.MLP, "pred_proj"),
    )
    for name, tensor in model.state_dict().items():
        if "running_var" in name:
            tensor.uniform_(0.5, 2)
        elif tensor.is_floating_point():
            tensor.add_(0.2 * torch.randn_like(tensor))
    swm.wm.save_pretrained(model, "model", OmegaConf.create(config), cache_dir=str(root))
    return model.eval().requires_grad_(False), root / "checkpoints" / "model"


@pytest.fixture(scope="module")
def written(swm, tmp_path_factory):
    return write(swm, tmp_path_factory.mktemp("leworldmodel"), CONFIG)


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written[1], tmp_path / "model")


def frames(*shape):
    generator = torch.Generator().manual_seed(1)
    return torch.randint(256, (*shape, SIZE, SIZE, 3), dtype=torch.uint8, generator=generator)


def normalised(pixels):
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ((pixels / 255 - mean) / deviation).movedim(-1, -3)


def configure(folder, changes):
    (folder / "config.json").write_text(json.dumps(changed(changes)))


def told(folder, **facts):
    """The model, once its config has these facts about actions, and no others."""
    config = json.loads((path := folder / "config.json").read_text())
    path.write_text(json.dumps({key: config[key] for key in CONFIG} | facts))
    return load(folder)


def assert_same_rollouts(theirs, ours):
    pixels, actions = frames(2), torch.rand(2, 4, 6, 10) * 2 - 1
    mean, deviation = (torch.tensor(values * 5) for values in STATISTICS.values())
    start = {"pixels": normalised(pixels)[:, None, None].expand(-1, 4, -1, -1, -1, -1)}
    expected = theirs.rollout(start, (actions - mean) / deviation)["predicted_emb"]
    states = [ours.encode(pixels)[:, None].expand(-1, 4, -1)]
    for block in actions.unbind(2):
        states.append(ours.predict(states[-1], block))
    assert expected[:, :, -1].std(1).mean() > 0.01  # So the actions matter.
    torch.testing.assert_close(ours.expect(torch.stack(states, 2)), expected, atol=3e-5, rtol=0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_latents_and_rollouts_are_those_of_its_own_package(swm, tmp_path, variant):
    theirs, folder = write(swm, tmp_path, changed(VARIANTS[variant]))
    ours = told(folder, **STATISTICS)
    expected = theirs.encode({"pixels": normalised(frames(3, 4))})["emb"]
    torch.testing.assert_close(ours.embed(frames(3, 4)), expected)
    assert_same_rollouts(theirs, ours)


def test_the_names_of_transformers_4_load(written, folder, tmp_path):
    from safetensors.torch import load_file

    theirs = written[0]
    theirs.encoder.save_pretrained(tmp_path / "vit")  # This goes back to the old names.
    old = {f"encoder.{k}": v for k, v in load_file(tmp_path / "vit/model.safetensors").items()}
    assert "encoder.encoder.layer.0.attention.attention.query.weight" in old
    rest = {k: v for k, v in theirs.state_dict().items() if not k.startswith("encoder.")}
    torch.save(old | rest, folder / "weights.pt")
    assert_same_rollouts(theirs, told(folder, **STATISTICS))


def test_a_config_with_sizes_alone_and_an_epochs_weights_load(written, folder):
    parts = {name: copy.copy(part) for name, part in CONFIG.items() if name != "_target_"}
    for part in parts.values():
        del part["_target_"]
        part.pop("norm_fn", None)
    (folder / "config.json").write_text(json.dumps(parts | STATISTICS))
    (folder / "weights.pt").rename(folder / "weights_epoch_9.pt")
    assert_same_rollouts(written[0], load(folder))


def test_states_of_different_ages_share_a_batch(folder):
    model, actions = load(folder), torch.rand(4, 10)
    states = [model.encode(frames())]
    for block in actions:
        states.append(model.predict(states[-1], block))
    together = model.predict(torch.stack(states[:-1]), actions)
    torch.testing.assert_close(together, torch.stack(states[1:]))


def test_our_agent_plans_with_it_from_one_frame_each_time(folder):
    model = load(folder)
    assert isinstance(model, StatefulModel)
    planner = replace(model.planner, samples=8, iterations=2, elites=2)
    agent = Agent(model, planner, model.size, model.action_size)
    observations, _ = gym.make_vec("NuisancePushGoal-v0", 3, size=SIZE).reset(seed=0)
    assert [agent.plan(observations).shape for _ in range(2)] == [(25, 3, 2)] * 2
    start = model.encode(frames(1))
    assert torch.equal(model.correct(model.predict(start, torch.ones(1, 10)), frames(1)), start)


def test_what_is_assumed_of_actions_is_noted(folder):
    assumed, known = load(folder), told(folder, **STATISTICS)
    assert (assumed.block, assumed.action_size) == (known.block, known.action_size) == (5, 2)
    assert (assumed.planner.deviation, known.planner.deviation) == pytest.approx((0.2076, 0.4))
    assert "taken as 5 × 2" in assumed.notes[0]
    assert "Push-T data are assumed" in assumed.notes[1]
    assert known.notes == assumed.notes[2:]
    other = told(folder, block=2)
    assert (other.action_size, other.planner.block, other.planner.deviation) == (5, 2, 1)
    assert "passed on unchanged" in other.notes[0]


@pytest.mark.slow
def test_it_loads_without_the_packages_that_wrote_it(folder):
    code = (
        "import sys; sys.modules.update(stable_worldmodel=None, transformers=None, einops=None);"
        "import pathlib; from wm_bench.foreign.leworldmodel import load;"
        f"print(load(pathlib.Path({str(folder)!r})).size)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{SIZE}\n"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"action_mean": [0, 0]}, "both action_mean and action_std"),
        ({"block": 3}, "block must divide the model's 10"),
        ({"block": 0}, "block must be an integer"),
        ({"action_mean": [0, 0], "action_std": [1, 0]}, "action_std must be above 0"),
        ({"action_mean": [0, 0], "action_std": [1]}, r"action_std must have shape \(2,\)"),
        ({"action_mean": [0] * 3, "action_std": [1] * 3}, "action_mean has 3 numbers"),
    ],
)
def test_bad_facts_about_actions_are_refused(folder, keywords, message):
    with pytest.raises(ValueError, match=message):
        told(folder, **keywords)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"_target_": "stable_worldmodel.wm.PreJEPA"}, "the model is a .*PreJEPA, and not a LeWM"),
        ({"encoder": {"_target_": "timm.create_model"}}, "encoder is a timm.create_model"),
        ({"encoder": {"size": "giant"}}, "unknown encoder.size 'giant'"),
        ({"encoder": {"hidden_act": "relu"}}, "encoder.hidden_act is not supported"),
        ({"encoder": {"patch_size": 5}}, "patch must divide"),
        ({"predictor": 3}, "predictor must be a JSON object"),
        ({"predictor": {"depth": "${depth}"}}, "predictor.depth must be an integer"),
        ({"projector": {"act_fn": {"_target_": "torch.nn.ReLU"}}}, "act_fn is a torch.nn.ReLU"),
        ({"projector": {"output_dim": 7}}, "projector gives 7 numbers, but its predictor takes 12"),
        ({"predictor": {"depth": 3}}, "it lacks predictor.transformer.layers.2"),
        ({"predictor": {"depth": 1}}, "no place, such as predictor.transformer.layers.1"),
        ({"predictor": {"mlp_dim": 9}}, r"net.1.weight has the shape \(24, 12\), and not \(9, 12"),
    ],
)
def test_a_config_of_another_model_is_refused(folder, changes, message):
    configure(folder, changes)
    with pytest.raises(ValueError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("weights.pt", None, "has no weights.pt"),
        ("config.json", b'{"encoder": ', "config.json is not valid JSON"),
        ("config.json", b'{"model_type": "vit"}', "as hf:FOLDER"),
        ("weights.pt", b"", "weights.pt is damaged"),
        ("weights.pt", b"version 1\noid sha256:0", "weights.pt is damaged"),
    ],
)
def test_a_missing_or_damaged_file_is_named(folder, name, contents, message):
    (folder / name).unlink()
    if contents is not None:
        (folder / name).write_bytes(contents)
    with pytest.raises(ValueError, match=message):
        load(folder)


def test_weights_that_are_not_named_finite_tensors_are_refused(written, folder):
    weights = written[0].state_dict()
    diverged = weights | {"projector.net.3.bias": torch.full((LATENT,), torch.nan)}
    for stored, message in [
        (written[0], "pickled object, stable_worldmodel.*LeWM"),
        ({"state_dict": weights}, "other than named tensors"),
        (diverged, "projector.net.3.bias holds NaN"),
    ]:
        torch.save(stored, folder / "weights.pt")
        with pytest.raises(ValueError, match=message):
            load(folder)


def test_pickled_code_is_not_run(folder):
    class Marker:
        def __reduce__(self):
            return open, (str(folder / "ran"), "w")

    torch.save({"weight": Marker()}, folder / "weights.pt")
    with pytest.raises(ValueError, match="pickled object"):
        load(folder)
    assert not (folder / "ran").exists()


def test_inputs_of_the_wrong_shape_are_refused(folder):
    model = load(folder)
    with pytest.raises(ValueError, match=r"uint8 frames of 18 × 18 × 3, but got .*float32"):
        model.encode(frames(1).float())
    with pytest.raises(ValueError, match="5 actions of 2; got 57 and 20"):
        model.predict(model.encode(frames(1)), torch.zeros(1, 20))


def test_an_audit_plans_with_a_folder_and_says_what_it_assumed(folder, tmp_path):
    few = {"scenes": 40, "share_scenes": 4, "saliency_scenes": 1, "planner.samples": 30}
    rows = wm_bench.audit(folder, out=tmp_path / "a", tasks=1, set=few | {"planner.iterations": 1})
    own = rows.query("objective == 'model' and condition == 'stable'").set_index("metric").value
    assert {"success", "r2_block_angle"} < {*own.index}
    assert 0 < own["patch_share"] <= 1
    assert "action_mean" in rows.attrs["report"].read_text("utf-8")
