import json
import sys

import gymnasium as gym
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.nn import functional

import wm_bench
from wm_bench.foreign.pretrained import PatchTokens, load
from wm_envs import datasets

MEAN, DEVIATION = [0.2, 0.4, 0.6], [0.5, 0.25, 0.3]
PROCESSOR = {"size": 16, "image_mean": MEAN, "image_std": DEVIATION}
LAYERS = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = LAYERS | {"intermediate_size": 8, "vocab_size": 8}
VIT = LAYERS | {"intermediate_size": 8, "image_size": 16, "patch_size": 4}
RESNET = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}
BOTH = {"vision_config": VIT, "text_config": TEXT}
VJEPA = LAYERS | {"hidden_size": 24, "crop_size": 16, "patch_size": 4, "pred_hidden_size": 24}
VJEPA |= {"pred_num_hidden_layers": 1, "pred_num_attention_heads": 2}
TIMM_VIT = {"embed_dim": 8, "depth": 1, "num_heads": 2, "patch_size": 4}


def clip_tokens(model, images):
    return model.get_vision_features(torch.stack([images, images], 1)).mean(1)


MODELS = {
    "Dinov2Model": (VIT, lambda model, x: model(x).last_hidden_state[:, 0]),
    "ResNetForImageClassification": (RESNET, lambda model, x: model.resnet(x)[1].flatten(1)),
    # This has no pooler, and the class that loads it makes a random one.
    "ViTForImageClassification": (VIT, lambda model, x: model.vit(x).last_hidden_state[:, 0]),
    "ViTMAEModel": (VIT | {"mask_ratio": 0.0}, lambda model, x: model(x).last_hidden_state[:, 0]),
    "VJEPA2Model": (VJEPA, clip_tokens),
    "VJEPA2ForVideoClassification": (VJEPA, lambda model, x: clip_tokens(model.vjepa2, x)),
    "CLIPModel": (
        BOTH | {"projection_dim": 6},
        lambda model, x: model.visual_projection(model.vision_model(x).pooler_output),
    ),
}


def save(folder, name="Dinov2Model", processor=PROCESSOR, settings=None):
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**(settings or MODELS[name][0]))).eval().requires_grad_(False)
    model.save_pretrained(folder)
    video = "video_" if name.startswith("VJEPA") else ""
    if processor:
        (folder / f"{video}preprocessor_config.json").write_text(json.dumps(processor))
    return model


def save_timm(folder, architecture, size, **arguments):
    """The model, which is saved as timm's are on the hub."""
    timm = pytest.importorskip("timm")
    torch.manual_seed(0)
    model = timm.create_model(architecture, num_classes=5, **arguments)
    save_file(model.state_dict(), folder / "model.safetensors")
    fixed = arguments.pop("img_size", None) is not None
    own = {"input_size": [3, size, size], "fixed_input_size": fixed, "mean": MEAN, "std": DEVIATION}
    arguments["num_classes"] = 5
    config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": own}
    (folder / "config.json").write_text(json.dumps(config | {"num_classes": 5}))
    model.reset_classifier(0)
    return model.eval().requires_grad_(False)


def frames(*shape, size=16):
    generator = torch.Generator().manual_seed(1)
    return torch.randint(256, (*shape, size, size, 3), dtype=torch.uint8, generator=generator)


def normalised(pixels, mean=MEAN, deviation=DEVIATION):
    return ((pixels / 255 - torch.tensor(mean)) / torch.tensor(deviation)).permute(0, 3, 1, 2)


def exact(name):
    """The model, without the rounding of bf16."""
    model = load(str(name))
    model.reader.bf16 = False
    return model


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", MODELS)
def test_the_latent_is_that_of_the_models_usual_use(tmp_path, name):
    theirs, pixels = save(tmp_path, name), frames(2, 5)
    expected = MODELS[name][1](theirs, normalised(pixels.flatten(0, 1))).unflatten(0, (2, 5))
    ours = exact(tmp_path)
    torch.testing.assert_close(ours.encode(pixels), expected)
    torch.testing.assert_close(ours.encode(pixels[1, 2]), expected[1, 2])
    assert f": {expected.shape[-1]} numbers" in ours.notes[0]


def test_a_masked_autoencoder_sees_the_whole_frame(tmp_path):
    theirs = save(tmp_path, "ViTMAEModel")
    configure(tmp_path, mask_ratio=0.75)
    expected = theirs(normalised(frames(4))).last_hidden_state[:, 0]
    torch.testing.assert_close(exact(tmp_path).encode(frames(4)), expected)


@pytest.mark.parametrize("bf16", [False, True])
def test_a_masked_autoencoder_gives_the_same_bits_each_time(tmp_path, monkeypatch, bf16):
    monkeypatch.setattr("wm_agents.device.has_bf16", lambda device: bf16)
    save(tmp_path, "ViTMAEModel", PROCESSOR | {"size": 96}, VIT | {"initializer_range": 1.0})
    model, pixels, state = load(str(tmp_path)), frames(9, size=96), torch.get_rng_state()
    assert torch.equal(model.encode(pixels), model.encode(pixels))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("with_text", [False, True])
@pytest.mark.parametrize(
    ("family", "kind", "output"),
    [
        ("CLIP", "VisionModelWithProjection", "image_embeds"),
        *((each, "VisionModel", "pooler_output") for each in ("CLIP", "Siglip", "Siglip2")),
        *((each, "ForImageClassification", "logits") for each in ("CLIP", "Siglip", "Siglip2")),
        ("Siglip", "Model", "pooler_output"),
        ("Siglip2", "Model", "pooler_output"),
    ],
)
def test_a_tuned_clip_or_siglip_agrees_with_its_processor(
    tmp_path, family, kind, output, with_text
):
    theirs = save(tmp_path, family + kind, None, VIT if "Vision" in kind else BOTH)
    sizes = {
        "CLIP": {"size": 16, "crop_size": 16},
        "Siglip": {"size": {"height": 16, "width": 16}},
        "Siglip2": {"patch_size": 4, "max_num_patches": 20},
    }
    prepare = getattr(transformers, f"{family}ImageProcessorPil")(
        image_mean=MEAN, image_std=DEVIATION, **sizes[family]
    )
    both = getattr(transformers, f"{family}Processor")(prepare, transformers.CLIPTokenizer())
    (both if with_text else prepare).save_pretrained(tmp_path)

    call = getattr(theirs, "get_image_features", theirs)
    expected = call(**prepare(list(frames(3).numpy()), return_tensors="pt"))[output]
    latents = exact(tmp_path).encode(frames(3))
    torch.testing.assert_close(getattr(theirs, "classifier", torch.clone)(latents), expected)


def test_a_tuned_model_without_its_processor_is_refused(tmp_path):
    save(tmp_path, "CLIPForImageClassification", None, BOTH)
    with pytest.raises(ValueError, match="save the processor that it was trained with"):
        load(str(tmp_path))


@pytest.mark.parametrize(
    ("architecture", "usual", "size", "arguments"),
    [
        ("test_resnet", 32, 32, {}),
        ("vit_tiny_patch16_224", 16, 16, TIMM_VIT | {"img_size": 16}),
        ("vit_tiny_patch16_224", 18, 16, TIMM_VIT | {"img_size": 18}),
    ],
)
def test_the_latent_of_timm_is_that_without_a_classifier(
    tmp_path, architecture, usual, size, arguments
):
    theirs, pixels = save_timm(tmp_path, architecture, usual, **arguments), frames(3, size=usual)
    latents = exact(tmp_path).encode(pixels[:, :size, :size])
    torch.testing.assert_close(latents, theirs(normalised(pixels)))


def test_a_config_of_timm_names_no_other_weights(tmp_path):
    save_timm(tmp_path, "test_resnet", 32)
    configure(tmp_path, model_args={"checkpoint_path": str(tmp_path / "absent.pth")})
    assert load(str(tmp_path)).size == 32
    configure(tmp_path, architecture=f"local-dir:{tmp_path}")
    with pytest.raises(ValueError, match=r"which timm \S+ lacks"):
        load(str(tmp_path))


def test_the_colours_of_timm_are_not_guessed(tmp_path):
    save_timm(tmp_path, "test_resnet", 32)
    configure(tmp_path, pretrained_cfg={"input_size": [3, 32, 32]})
    with pytest.raises(ValueError, match="does not give its size and colours: 'mean'"):
        load(str(tmp_path))


def test_the_extra_is_named_if_timm_is_missing(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(ValueError, match=r"needs the package timm.*the extra 'timm'"):
        load(str(tmp_path))


def test_a_torchvision_that_does_not_fit_torch_is_named(tmp_path, monkeypatch):
    save(tmp_path)
    (tmp_path / "torchvision.py").write_text("raise RuntimeError('nms does not exist')")
    monkeypatch.delitem(sys.modules, "torchvision", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match=r"torchvision cannot be imported.*nms does not exist"):
        load(str(tmp_path))


@pytest.mark.parametrize(
    ("changes", "size"),
    [
        ({"size": {"height": 20, "width": 20}}, 20),
        ({"size": {"shortest_edge": 24}, "crop_size": {"height": 20, "width": 20}}, 20),
        ({"size": {"shortest_edge": 24}, "crop_size": 20, "do_center_crop": False}, 24),
        ({"size": 22}, 20),
    ],
)
def test_the_size_is_that_of_the_networks_input_and_the_corner_is_seen(tmp_path, changes, size):
    save(tmp_path, processor=PROCESSOR | changes)
    model, pixels = exact(tmp_path), frames(size=size)
    assert model.size == size
    other = pixels.clone()
    other[-1, -1] += 128
    assert (model.encode(pixels) - model.encode(other)).norm() > 1e-5


def test_colours_that_are_not_rescaled_or_normalised_stay_as_they_are(tmp_path):
    theirs = save(tmp_path, processor={"size": 16, "do_rescale": False, "do_normalize": False})
    expected = theirs(frames(2).permute(0, 3, 1, 2).float()).pooler_output
    torch.testing.assert_close(exact(tmp_path).encode(frames(2)), expected)


def test_a_vit_takes_its_processors_size_and_no_other(tmp_path):
    theirs = save(tmp_path, "ViTForImageClassification", PROCESSOR | {"size": 10})
    pixels = frames(2, size=8)
    expected = theirs.vit(normalised(pixels), interpolate_pos_encoding=True)[0][:, 0]
    ours = exact(tmp_path)
    torch.testing.assert_close(ours.encode(pixels), expected)
    assert "usual size is 10 px" in ours.notes[1]
    with pytest.raises(ValueError, match="uint8 frames of 8 × 8 × 3"):
        ours.encode(frames(2))


def test_a_model_that_takes_no_colour_image_is_refused(tmp_path):
    save(tmp_path, settings=VIT | {"num_channels": 1})
    with pytest.raises(ValueError, match="cannot encode an image of 16 × 16 px"):
        load(str(tmp_path))


def test_a_text_model_is_refused(tmp_path):
    save(tmp_path, "BertModel", settings=TEXT)
    with pytest.raises(ValueError, match="no image encoder: a 'bert' takes input_ids"):
        load(str(tmp_path))


def test_a_name_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is no folder or model on the Hugging Face hub"):
        load(str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", "{", "not a valid JSON"),
        ("preprocessor_config.json", None, "no readable preprocessor_config.json"),
        ("preprocessor_config.json", '{"size": 16}', "image_mean must hold only numbers"),
        ("preprocessor_config.json", '{"size": {"height": 8, "width": 16}}', "frames are square"),
        ("model.safetensors", "cut short", "weights of .* are damaged"),
    ],
)
def test_a_missing_or_damaged_file_is_named(tmp_path, name, contents, message):
    save(tmp_path)
    (tmp_path / name).unlink()
    if contents is not None:
        (tmp_path / name).write_text(contents)
    with pytest.raises(ValueError, match=message):
        load(str(tmp_path))


def test_pickled_weights_are_not_read(tmp_path):
    torch.save(save(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="pickles are not read"):
        load(str(tmp_path))


def test_no_weight_is_left_random(tmp_path):
    save(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["layernorm.bias"]
    save_file({name: each.clone() for name, each in weights.items()}, tmp_path / "lacking")
    (tmp_path / "lacking").replace(tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match=r"lack 1 of its tensors, such as layernorm\.bias"):
        load(str(tmp_path))


def test_a_models_own_code_is_not_run(tmp_path):
    save(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    configure(tmp_path, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"})
    with pytest.raises(ValueError, match="needs code of its own, which is never run"):
        load(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_config_does_not_choose_the_kernels(tmp_path):
    save(tmp_path)
    configure(tmp_path, attn_implementation="eager")
    assert load(str(tmp_path)).network.config._attn_implementation == "sdpa"
    configure(tmp_path, quantization_config={"quant_method": "own"})
    with pytest.raises(ValueError, match="is quantised"):
        load(str(tmp_path))


def test_the_extra_is_named_if_transformers_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ModuleNotFoundError, match="the extra 'hf'"):
        load("facebook/dinov2-small")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "processor", "width"),
    [("facebook/dinov2-small", "Bit", 384), ("microsoft/resnet-50", "ConvNext", 2048)],
)
def test_a_real_model_agrees_with_its_processor_and_sees_the_patch_in_bf16(name, processor, width):
    model = exact(name)
    scenes = gym.make_vec("NuisancePushGoal-v0", 2, size=252).reset(seed=0)[0]["pixels"]
    images = functional.interpolate(torch.from_numpy(scenes).permute(0, 3, 1, 2), model.size)
    grey = images.permute(0, 2, 3, 1)
    red = grey.clone()
    red[:, :12, :12] = torch.tensor([255, 0, 0])
    pixels = torch.cat([grey, red])

    prepare = getattr(transformers, f"{processor}ImageProcessorPil").from_pretrained(name)
    inputs = prepare(list(pixels.numpy()), do_resize=False, return_tensors="pt")
    with torch.inference_mode():
        expected = transformers.AutoModel.from_pretrained(name)(**inputs).pooler_output.flatten(1)
        latents, rough = model.encode(pixels), load(name).encode(pixels)
    assert (model.size, latents.shape) == (224, (4, width))
    torch.testing.assert_close(latents, expected, atol=1e-3, rtol=0)
    moved, roughly = ((each[2:] - each[:2]).norm(dim=1) for each in (latents, rough))
    torch.testing.assert_close(roughly, moved, atol=0, rtol=0.2)


def test_an_audit_takes_an_encoder_by_its_name(tmp_path):
    save(tmp_path)
    few = {"scenes": 40, "share_scenes": 4, "saliency_scenes": 1}
    rows = wm_bench.audit(f"hf:{tmp_path}", world="reacher", set=few)
    own = rows.query("condition == 'stable'").set_index("metric").value
    assert {*own.index} == {"r2_shoulder", "r2_wrist", "r2_patch", "patch_share", "patch_saliency"}
    assert 0 < own["patch_share"] <= 1


TOKENS = {
    "Dinov2Model": lambda model, x: model(x).last_hidden_state[:, 1:],
    "ResNetForImageClassification": lambda model, x: model.resnet(x)[0].flatten(2).mT,
    "ViTForImageClassification": lambda model, x: model.vit(x).last_hidden_state[:, 1:],
    "VJEPA2Model": lambda model, x: model.get_vision_features(torch.stack([x, x], 1)),
    "CLIPModel": lambda model, x: model.vision_model(x).last_hidden_state[:, 1:],
}


@pytest.mark.parametrize("name", TOKENS)
def test_patch_tokens_are_the_models_own(tmp_path, name):
    model, frames = save(tmp_path, name), torch.randint(256, (3, 16, 16, 3), dtype=torch.uint8)
    images = ((frames / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2)
    encoder = load(str(tmp_path), tokens=True)
    encoder.reader.bf16 = False
    torch.testing.assert_close(
        encoder.encode(frames), TOKENS[name](model, images), atol=1e-4, rtol=0
    )


def test_an_audit_reads_patch_tokens(tmp_path):
    save(tmp_path / "model")
    few = {"scenes": 64, "share_scenes": 4, "saliency_scenes": 1}
    given = {"world": "reacher", "nuisances": "light", "set": few, "tokens": True}
    results = wm_bench.audit(f"hf:{tmp_path / 'model'}", out=tmp_path / "audit", **given)
    assert "last patch tokens: 16 × 8 numbers" in results.attrs["report"].read_text()
    with pytest.raises(ValueError, match="--tokens is for hf:NAME"):
        wm_bench.audit(load(str(tmp_path / "model")), **given)


def test_a_model_without_tokens_is_refused_beside_others_too(tmp_path, monkeypatch):
    """With an objective each is tried twice, and the second try must not take the pooled output."""
    save(tmp_path / "model")
    datasets.write(datasets.Recipe(1, 3, 0, 18), tmp_path / "log")
    monkeypatch.setattr(PatchTokens, "read_out", lambda *_: [][0])
    models = [f"hf:{tmp_path / 'model'}"] * 2
    with pytest.raises(ValueError, match="cannot encode an image"):
        wm_bench.audit(models, data=tmp_path / "log", objective="jepa", tokens=True)
