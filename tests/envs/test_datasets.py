import pickle
import resource
import signal
import sys
import tracemalloc

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest

from wm_envs import datasets
from wm_envs.nuisance import Patch
from wm_envs.push import SCENE, Renderer

PATCH = {"nuisance": "unpredictable", "retention": 0.5, "patch_size": 3, "texture": "noise"}
RECIPE = datasets.Recipe(episodes=66, steps=16, seed=np.int64(2), size=36, patch=PATCH)
SMALL = datasets.Recipe(episodes=3, steps=5, size=36)
every_format = pytest.mark.parametrize("format", datasets.FORMATS)


def written(folder, format, recipe=SMALL):
    datasets.write(recipe, folder / "push-v0", format)
    return folder / "push-v0"


@every_format
def test_a_round_trip_is_lossless(format, tmp_path):
    states, actions = SCENE.collect(66, 16, seed=2)
    patch = Patch(**PATCH)
    pixels = Renderer(36, patch)(states, patch.sample(66, 16, seed=2))
    dataset = pickle.loads(pickle.dumps(datasets.read(written(tmp_path, format, RECIPE))))
    for name, expected in [("pixels", pixels), ("actions", actions), ("states", states)]:
        np.testing.assert_array_equal([getattr(e, name) for e in dataset], expected, strict=True)


def test_minari_itself_opens_ours_and_its_env_gives_the_rewards(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    written(tmp_path / "lab", "minari", datasets.Recipe(8, 30, size=36))
    assert list(minari.list_local_datasets()) == ["lab/push-v0"]
    dataset = minari.load_dataset("lab/push-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (8, 240)
    env, episode = dataset.recover_environment(), max(dataset, key=lambda e: np.ptp(e.rewards))
    env.reset(options={"state": episode.infos["state"][0, :5]})
    steps = [env.step(action) for action in episode.actions]
    assert np.ptp(episode.rewards) > 0.05
    np.testing.assert_allclose([step[1] for step in steps], episode.rewards, atol=1e-4)
    assert [step[3] for step in steps] == episode.truncations.tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_anothers_minari_dataset_opens_with_its_jpeg_frames_in_a_dict(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make("NuisancePushGoal-v0", size=36, max_episode_steps=2)
    frames = [env.reset(seed=0)[0]["pixels"], *(env.step([1, 1])[0]["pixels"] for _ in range(2))]
    storage = minari.dataset.minari_storage.MinariStorage.new(tmp_path / "data", env_spec=env.spec)
    storage.update_metadata({"dataset_id": "theirs-v0", "minari_version": minari.__version__})
    observations = {"pixels": np.array(frames), "goal": np.array(frames)}
    ends = {"terminations": [False] * 2, "truncations": [False, True]}
    buffer = minari.data_collector.EpisodeBuffer(
        observations=observations, actions=np.ones((2, 2)), rewards=[0, 0], infos={}, **ends
    )
    storage.update_episodes([buffer])
    (episode,) = datasets.read(tmp_path)
    assert episode.states is None
    assert abs(episode.pixels - np.array(frames, float)).mean() < 10  # JPEG, by Minari's default.


def test_the_hdf5_file_has_leworldmodels_columns(tmp_path):
    datasets.write(SMALL, tmp_path / "push.H5")
    with h5py.File(tmp_path / "push.H5") as file:
        assert {name: column.shape[1:] for name, column in file.items()} == {
            **dict.fromkeys(["ep_len", "ep_offset", "episode_idx", "step_idx"], ()),
            **{"pixels": (36, 36, 3), "action": (2,), "proprio": (4,), "state": (7,)},
        }
        assert (file["ep_len"][:].tolist(), file["ep_offset"][:].tolist()) == ([6] * 3, [0, 6, 12])
        assert (np.isnan(file["action"]).all(1) == (file["step_idx"][:] == 5)).all()
        assert file["episode_idx"][:].tolist() == sorted([0, 1, 2] * 6)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_anothers_hdf5_file_opens_with_episodes_of_any_length(axes, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(7, 8, 10, 3), dtype=np.uint8)
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        file.update(
            pixels=pixels.transpose(axes), action=np.ones((7, 4)), ep_len=[2, 5], ep_offset=[0, 2]
        )
    first, second = datasets.read(tmp_path / "theirs.h5")
    assert (first.actions.shape, second.actions.shape) == ((1, 4), (4, 4))
    np.testing.assert_array_equal(second.pixels, pixels[2:])


@every_format
def test_writing_and_reading_hold_only_a_part_in_memory(format, tmp_path):
    recipe = datasets.Recipe(episodes=80, steps=10, size=180)
    datasets.read(written(tmp_path / "warm", format))[0]
    tracemalloc.start()
    total = sum(e.pixels.nbytes for e in datasets.read(written(tmp_path, format, recipe)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < total / 5


@pytest.mark.parametrize("name", ["push.states", "push.h5"])
def test_a_full_disk_names_the_file_and_leaves_nothing(name, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    datasets.write(recipe := datasets.Recipe(episodes=20, steps=20, size=36), tmp_path / "a.h5")
    resource.setrlimit(resource.RLIMIT_FSIZE, (4_000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"so this was not written: '.*{name}'"):
            datasets.write(recipe, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [own.name for own in tmp_path.iterdir()] == ["a.h5"]


@every_format
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.99])
def test_a_truncated_file_is_named(format, share, tmp_path):
    path = written(tmp_path, format)
    victim = path / "data" / "main_data.hdf5" if format == "minari" else path
    contents = victim.read_bytes()
    victim.write_bytes(contents[: int(share * len(contents))])
    with pytest.raises(ValueError, match=r"push-v0 .*(truncated|incomplete)"):
        list(datasets.read(path))


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("action", None, "no column 'action'"),
        ("ep_len", None, "no column 'ep_len'"),
        ("action", np.zeros((10, 2)), "'action' has 10 of 18 rows"),
        ("action", np.full((18, 2), np.nan), "episode 0, step 0: action_0 is NaN"),
        ("pixels", np.full((18, 36, 36, 3), 300.0), "must lie within 0 to 255"),
        ("ep_offset", [0, 6], "for each episode"),
    ],
)
def test_a_bad_column_is_named(column, values, cause, tmp_path):
    with h5py.File(path := written(tmp_path, "hdf5"), "a") as file:
        del file[column]
        if values is not None:
            file[column] = values
    with pytest.raises(ValueError, match=cause):
        list(datasets.read(path))


@every_format
def test_a_newer_format_is_refused(format, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(getattr(datasets, format), "FORMAT_VERSION", 4)
        path = written(tmp_path, format)
    with pytest.raises(ValueError, match="dataset format 4; this release reads up to 3"):
        datasets.read(path)


@pytest.mark.parametrize(
    ("format", "package"),
    [("hdf5", "h5py"), ("hdf5", "hdf5plugin"), ("minari", "minari"), ("minari", "h5py")],
)
def test_a_missing_package_is_named_with_its_extra(format, package, tmp_path, monkeypatch):
    path = written(tmp_path, format)
    monkeypatch.setitem(sys.modules, package, None)
    for call in (lambda: datasets.read(path), lambda: written(tmp_path / "new", format)):
        with pytest.raises(ModuleNotFoundError, match=rf"needs {package},.*\[data\]"):
            call()
    assert not list((tmp_path / "new").iterdir())


def test_nothing_is_overwritten_and_a_dataset_too_large_for_the_disk_is_refused(tmp_path):
    (tmp_path / "push-v0").write_text("mine")
    with pytest.raises(FileExistsError):
        written(tmp_path, "states")
    with pytest.raises(ValueError, match="GB are free"):
        datasets.write(datasets.Recipe(10**12), tmp_path / "huge")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("format", datasets.FORMATS)
def test_ctrl_c_waits_for_the_end_of_an_episode_and_leaves_nothing(format, tmp_path):
    begun, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)

    def pressing(episodes):
        for number in episodes:
            signal.raise_signal(signal.SIGINT)
            begun.append(number)
            yield number

    with pytest.raises(KeyboardInterrupt):
        datasets.write(datasets.Recipe(3, 5, size=18), tmp_path / "push-v0", format, pressing)
    assert (begun, [*tmp_path.iterdir()]) == ([0], [])
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
