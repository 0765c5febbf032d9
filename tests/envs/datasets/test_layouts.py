"""The same episodes, saved as other people save them, must come back exactly."""

import pickle
import shlex
import shutil
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import pandas as pd
import pytest
import zarr
from PIL import Image

from wm_envs import datasets
from wm_envs.datasets import npz as npz_module
from wm_envs.datasets.labels import one_hot

E, T = 12, 40
GENERATOR = np.random.default_rng(0)
U = GENERATOR.normal(size=(E, T, 2))
R = GENERATOR.normal(size=(E, T))
X = GENERATOR.normal(size=(E, T + 1, 3))
for t in range(T):
    X[:, t + 1] = 0.9 * X[:, t] + 0.4 * X[:, t + 1] + 0.2 * U[:, t, :1]
FRAMES = GENERATOR.integers(256, size=(E, T + 1, 6, 8, 3), dtype=np.uint8)
LABELS = GENERATOR.integers(3, size=(E, T))
EPISODE, STEP = np.indices((E, T))
LENGTHS = GENERATOR.integers(5, T, E)
ENDS = STEP.ravel() == T - 1


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat(array):
    return array[:, :T].reshape(E * T, *array.shape[2:])


def in_turn(array):
    """Four envs, whose rows alternate."""
    return array[:, :T].reshape(3, 4, T, -1).swapaxes(1, 2).reshape(E * T, -1)


def npz(name="log.npz", **arrays):
    Path(name).parent.mkdir(exist_ok=True)
    np.savez_compressed(name, **arrays)
    return name


def hdf5(arrays, name="log.h5"):
    with h5py.File(name, "w") as file:
        file.update(arrays)
    return name


def csv(header, *columns, separator=",", before=""):
    table = np.column_stack([np.reshape(own, (len(own), -1)) for own in columns])
    np.savetxt("log.csv", table, "%.17g", separator, header=before + header, comments="")
    return "log.csv"


def settled(path, **flags):
    """It is refused with these flags' names, and then read with them."""
    words = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in flags.items())
    with pytest.raises(ValueError, match=f"give {words}"):
        datasets.read(path)
    return datasets.read(path, **flags)


def check(dataset, lengths=T, observations=X, actions=U, rewards=None):
    lengths = np.broadcast_to(lengths, E)
    assert dataset.lengths.tolist() == lengths.tolist()
    for number, (episode, length) in enumerate(zip(dataset, lengths, strict=True)):
        np.testing.assert_array_equal(episode.observations, observations[number, : length + 1])
        np.testing.assert_array_equal(episode.actions, actions[number, :length].reshape(length, -1))
        if rewards is None:
            assert episode.rewards is None
        else:
            np.testing.assert_array_equal(episode.rewards, rewards[number, :length])


D4RL = {"observations": flat(X), "actions": flat(U), "rewards": flat(R)}
NEXT = {"next_observations": flat(X[:, 1:])}
NAMES = "obs_0,obs_1,obs_2,action_0,action_1,reward"
BODY = flat(X), flat(U), flat(R)


def robomimic(following):
    columns = {
        "obs/joints": X[:, :T],
        "obs/actions": U,
        "actions": U,
        "rewards": R,
        "dones": STEP > T - 5,
    }
    columns |= {"next_obs/joints": X[:, 1:], "states": X[:, :T] + 1} if following else {}
    demos = {f"data/demo_{e}/{name}": own[e] for name, own in columns.items() for e in range(E)}
    return hdf5(demos | {"mask/train": np.array([b"demo_0"])})


def dreamer_2():
    for e in range(E):
        flags = {"is_first": np.arange(T + 1) == 0, "is_last": np.arange(T + 1) == T}
        moves = {"action": np.pad(U[e], [(1, 0), (0, 0)]), "reward": np.pad(R[e], (1, 0))}
        npz(f"replay/20260101T0000{e:02}-{E - e:032x}-{T}.npz", vector=X[e], **flags, **moves)
    return "replay"


def dreamer_3():
    """Two envs' chunks of 100 rows. The last of each is not full, and the first is saved twice."""
    first = np.tile(np.arange(T + 1) == 0, (E, 1))
    columns = {"vector": X, "action": np.pad(U, [(0, 0), (0, 1), (0, 0)]), "is_first": first}
    columns |= {"reward": np.pad(R, [(0, 0), (1, 0)]), "is_last": np.roll(first, -1, 1)}
    for env in range(2):
        own = {n: np.concatenate(a[6 * env : 6 * env + 6]) for n, a in columns.items()}
        for chunk, rows in [(0, 30), (0, 100), (1, 100), (2, 46)]:
            arrays = {
                n: np.resize(a[100 * chunk :][:rows], (100, *a.shape[1:])) for n, a in own.items()
            }
            successor = f"e{env}c{chunk + 1}" if rows == 100 else "0" * 22
            npz(f"replay/2026T{chunk}F{env}-e{env}c{chunk}-{successor}-{rows}.npz", **arrays)
    return "replay"


def one_file_each():
    for e in range(E):
        npz(f"runs/episode_{e}.npz", obs=X[e], acts=U[e], rews=R[e], done=STEP[0] == T - 1)
    return "runs"


def diffusion_policy(version, zipped=False, **more):
    group = zarr.open_group("log.zarr", mode="w", zarr_format=version)
    columns = {"state": flat(X), "action": flat(U), "reward": flat(R)} | more
    for name, values in columns.items():
        group.create_array(f"data/{name}", data=values, chunks=(50, *values.shape[1:]))
    group.create_array("meta/episode_ends", data=T * np.arange(1, E + 1))
    return shutil.make_archive("log.zarr", "zip", *zipped) if zipped else "log.zarr"


def write_minari(format, space, action_space, observations, actions):
    storage = minari.dataset.minari_storage.MinariStorage.new(
        Path("data").resolve(), space, action_space, data_format=format, jpeg_encoding=False
    )
    storage.update_metadata({"dataset_id": "log-v0", "minari_version": minari.__version__})
    flags = dict.fromkeys(["terminations", "truncations"], np.zeros(T, bool))
    buffer = minari.data_collector.EpisodeBuffer
    storage.update_episodes(
        buffer(observations=observations(e), actions=actions[e], rewards=R[e], **flags)
        for e in range(E)
    )
    return "."


def box(*shape):
    return gym.spaces.Box(-np.inf, np.inf, shape, np.float64)


def parquet():
    table = {"episode_index": flat(EPISODE), "state": [*flat(X)], "action": [*flat(U)]}
    pd.DataFrame(table | {"reward": flat(R)}).to_parquet("log.parquet")
    return "log.parquet"


WHOLE = {
    "stacked": lambda: npz(observations=X, actions=U, rewards=R),
    "other names": lambda: npz(Obs=X, u=U, reward=R, dones=STEP == T - 1),
    "time first": lambda: hdf5(
        {n: a.swapaxes(0, 1) for n, a in {"obs": X, "act": U, "rew": R}.items()}
    ),
    "d4rl with next": lambda: hdf5(D4RL | NEXT | {"timeouts": ENDS, "metadata/name": "a"}),
    "d4rl without flags": lambda: npz(**D4RL, **NEXT, terminals=np.zeros(E * T)),
    "imitation": lambda: npz(
        obs=X.reshape(-1, 3),
        acts=flat(U),
        rews=flat(R),
        indices=T * np.arange(1, E),
        terminal=np.ones(E, bool),
        infos=np.array([{}] * E),
    ),
    "lengths": lambda: npz(obs=X.reshape(-1, 3), acts=flat(U), rews=flat(R), lengths=[T] * E),
    "robomimic": lambda: robomimic(True),
    "dreamer 2": dreamer_2,
    "dreamer 3": dreamer_3,
    "a file each": one_file_each,
    "minari hdf5": lambda: write_minari("hdf5", box(3), box(2), X.__getitem__, U),
    "minari arrow": lambda: write_minari("arrow", box(3), box(2), X.__getitem__, U),
    **{
        f"columns {name}": lambda name=name: csv(
            f"{NAMES},{','.join(map(name.format, range(3)))}", *BODY, flat(X[:, 1:])
        )
        for name in ("obs_next_{}", "next_obs_{}", "Obs {} next", "obs_{}'", "obs_tp1_{}")
    },
}
LESS_THE_LAST = {
    "d4rl": lambda: npz(**D4RL, terminals=ENDS & (EPISODE.ravel() < 4), timeouts=ENDS[:, None]),
    "no last flag": lambda: hdf5(D4RL | {"terminals": np.append(ENDS[:-1], False)}),
    "next after a reset": lambda: npz(
        **D4RL, dones=ENDS, next_observations=np.r_[flat(X)[1:], [[np.nan] * 3]]
    ),
    "stable-baselines": lambda: npz(
        obs=flat(X), actions=flat(U), rewards=flat(R), episode_starts=np.roll(ENDS, 1)
    ),
    "offsets": lambda: hdf5(D4RL | {"ep_len": [T] * E, "ep_offset": T * np.arange(E)}),
    "ids": lambda: npz(**D4RL, episode_id=flat(EPISODE)),
    "arrays in turn": lambda: npz(
        obs=in_turn(X), actions=in_turn(U), rewards=in_turn(R), episode=in_turn(EPISODE)
    ),
    "robomimic": lambda: robomimic(False),
    "as many actions": lambda: npz(observations=X[:, :T], actions=U, rewards=R),
    "zarr 2": lambda: diffusion_policy(2),
    "zarr 3": lambda: diffusion_policy(3),
    "zarr zip": lambda: diffusion_policy(2, ["log.zarr"]),
    "zarr folder in a zip": lambda: diffusion_policy(2, [".", "log.zarr"]),
    "parquet": parquet,
    "done column": lambda: csv(f"{NAMES},Done", *BODY, ENDS),
    "step column": lambda: csv(f"step,{NAMES}", flat(STEP), *BODY),
    "time goes back": lambda: csv(f"Time (s),{NAMES}", flat(STEP) / 50, *BODY),
    "spaces": lambda: csv(f"# run,{NAMES}".replace(",", " "), flat(EPISODE), *BODY, separator=" "),
    "u": lambda: csv(f"episode,{NAMES.replace('action_', 'u')}", flat(EPISODE), *BODY),
    **{
        f"temperature {name}": lambda name=name, own=own: csv(
            f"episode,{name[0]},{NAMES}", flat(EPISODE), own, *BODY
        )
        for name, own in [
            ("T", 20 + flat(R)),
            ("t", 20 + flat(R)),
            ("T rounded", (20 + 3 * flat(R)).round()),
            ("T drifting", (flat(X)[:, 0]).round(1)),
        ]
    },
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_layout_with_each_last_observation_gives_every_transition(name):
    check(pickle.loads(pickle.dumps(datasets.read(WHOLE[name]()))), rewards=R)


@pytest.mark.parametrize("name", LESS_THE_LAST)
def test_a_layout_without_it_gives_all_but_the_last(name):
    check(datasets.read(LESS_THE_LAST[name]()), T - 1, rewards=R)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_large_array_is_read_in_place_or_unpacked(save, monkeypatch):
    monkeypatch.setattr(npz_module, "SMALL", 100)
    save("log.npz", other=R, observations=np.asfortranarray(X), actions=U)
    check(datasets.read("log.npz"))
    contents = bytearray(Path("log.npz").read_bytes())
    contents[len(contents) // 2] ^= 1
    Path("log.npz").write_bytes(contents)
    with pytest.raises(ValueError, match="damaged"):
        list(datasets.read("log.npz"))


def test_frames_come_under_any_key_and_in_any_form():
    space = gym.spaces.Dict(wrist=gym.spaces.Box(0, 255, (6, 8, 3), np.uint8), joints=box(3))
    both = lambda e: {"wrist": FRAMES[e], "joints": X[e]}  # noqa: E731
    dataset = datasets.read(write_minari("arrow", space, gym.spaces.Discrete(4), both, LABELS))
    check(dataset, T, FRAMES, LABELS, R)
    np.testing.assert_array_equal(dataset[1].states, X[1])
    assert dataset.labels[0].tolist() == [0, 1, 2, 3]
    check(datasets.read(".", "joints"), T, X, LABELS, R)
    check(datasets.read(diffusion_policy(2, img=flat(FRAMES).astype("f4"))), T - 1, FRAMES, U, R)
    for stored in (FRAMES / 255, FRAMES / 127.5 - 1, FRAMES.transpose(0, 1, 4, 2, 3)):
        check(datasets.read(npz(observations=stored, actions=U)), T, FRAMES)
        check(datasets.read(npz(image=flat(stored), action=flat(U), done=ENDS)), T - 1, FRAMES)


def test_frames_may_be_files_beside_the_log():
    paths = [f"/elsewhere/images/{row}.png" for row in range(E * T)]
    Path("images").mkdir()
    for row, frame in enumerate(flat(FRAMES)):
        Image.fromarray(frame).save(f"images/{row}.png")
    path = npz(obs=paths, actions=flat(LABELS)[:, None], episode_starts=np.roll(ENDS, 1))
    check(datasets.read(path), T - 1, FRAMES, LABELS)


def test_one_file_of_dreamer_is_one_episode():
    (episode,) = datasets.read(min(Path(dreamer_2()).iterdir()))
    np.testing.assert_array_equal(episode.states, X[0])
    np.testing.assert_array_equal(episode.actions, U[0])


LIVE = np.arange(T + 1) <= LENGTHS[:, None]
FILLS = {
    "zeros": 0,
    "NaN": np.nan,
    "a sentinel": -999,
    "repeats": X[np.arange(E), LENGTHS][:, None],
}
MARKS = {
    "nothing": {},
    "transitions": {"lengths": LENGTHS},
    "observations": {"lengths": LENGTHS + 1},
    "a mask": {"mask": LIVE},
    "a mask of actions": {"valid": LIVE[:, 1:]},
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("fill", FILLS)
def test_padding_is_no_data(fill, mark):
    padded = np.where(LIVE[..., None], X, FILLS[fill])
    path = npz(observations=padded, actions=U * LIVE[:, 1:, None], **MARKS[mark])
    if mark == "nothing" and fill != "NaN":
        check(settled(path, padding="fill"), LENGTHS)
        check(datasets.read(path, padding="none", jumps="keep"), T, padded, U * LIVE[:, 1:, None])
    else:
        check(datasets.read(path), LENGTHS)


def test_padding_may_be_in_front_or_in_a_table():
    rolled = [
        [np.roll(a[e], T - LENGTHS[e], 0) for e in range(E)] for a in (X * LIVE[..., None], U)
    ]
    check(settled(npz(observations=rolled[0], actions=rolled[1]), padding="fill"), LENGTHS)
    path = csv(f"episode,{NAMES}", flat(EPISODE), flat(X * LIVE[..., None]), *BODY[1:])
    check(settled(path, padding="fill"), LENGTHS, rewards=R)


def test_a_start_at_zero_and_values_that_are_often_zero_are_no_padding():
    for observations in (X * (np.arange(T + 1) > 0)[:, None], (X / 2).round()):
        check(datasets.read(npz(observations=observations, actions=U)), T, observations)


@pytest.mark.parametrize("seed", range(10))
def test_time_along_the_first_axis_is_refused_until_it_is_named(seed):
    generator = np.random.default_rng(seed)
    episodes, persistence = generator.choice([1, 3, 30, 200]), generator.choice([-0.6, 0.5, 0.99])
    values = generator.normal(size=(episodes, 100, 2))
    for t in range(99):
        values[:, t + 1] += persistence * values[:, t]
    values += 3 * np.sin(np.arange(100) / 9)[:, None] * (seed % 2)  # All follow one path.
    np.testing.assert_array_equal(datasets.read(npz(observations=values))[0].states, values[0])
    dataset = settled(npz(observations=values.swapaxes(0, 1)), time_axis=0)
    np.testing.assert_array_equal(dataset[0].states, values[0])


def test_a_rollout_buffer_is_cut_where_an_env_is_done():
    arrays = {"obs": X[:, :T], "actions": U, "dones": STEP == T - 1}
    buffer = {n: a.reshape(4, 3 * T, *a.shape[2:]).swapaxes(0, 1) for n, a in arrays.items()}
    check(datasets.read(npz(**buffer)), T - 1)


def test_envs_that_take_turns_are_told_apart_or_refused():
    body, ids = [*map(in_turn, (X, U, R))], (in_turn(EPISODE % 4), in_turn(EPISODE // 4))
    by_env = [own[np.arange(E).reshape(3, 4).T.ravel()] for own in (X, U, R)]
    check(datasets.read(csv(f"Env ID,episode,{NAMES}", *ids, *body)), T - 1, *by_env)
    path = csv(f"robot,episode,{NAMES}", *ids, *body)
    check(datasets.read(path, episode="robot,episode"), T - 1, rewards=R)
    for log in (path, npz(obs=body[0], actions=body[1], reward=body[2], episode=ids[1])):
        dataset = settled(log, envs=4)
        assert dataset.lengths.tolist() == [T - 1] * E
        assert sorted(own.states.tolist() for own in dataset) == sorted(X[:, :T].tolist())


def test_few_whole_numbers_and_words_are_labels_and_others_are_amounts():
    actions = np.stack([2 * LABELS + 1, U[..., 0], 100 * U[..., 1]], -1)
    dataset = datasets.read(npz(observations=X, actions=actions))
    assert [own if own is None else own.tolist() for own in dataset.labels] == [
        [1, 3, 5],
        None,
        None,
    ]
    np.testing.assert_array_equal(one_hot(actions[0], dataset.labels)[:, :3], np.eye(3)[LABELS[0]])
    words = np.array(["left", "Stay", "right "])[flat(LABELS)]
    pd.DataFrame({"episode": flat(EPISODE), "obs": flat(R), "action": words}).to_csv("log.csv")
    codes = np.concatenate([own.actions[:, 0] for own in datasets.read("log.csv")])
    assert len(set(codes)) == len(set(zip(codes, LABELS[:, :-1].ravel(), strict=True))) == 3


OWN = "lap,Angle (rad),speed,load,torque,brake"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("before", ["", "Bench test, speed\n\n"])
def test_a_table_may_have_its_own_names(separator, before):
    header = f"{OWN}\n,rad,m/s,N,Nm,bar\n".replace(",", separator)
    path = csv(header, flat(EPISODE), flat(X), flat(U), separator=separator, before=before)
    check(datasets.read(path, ["angle", "SPEED", "lo*"], "torque,brake", "Lap"), T - 1)


def test_state_with_a_word_is_an_observation_only_beside_a_numbered_one():
    header = "episode,state_0,state_1,state_load,u0,u1"
    check(datasets.read(csv(header, flat(EPISODE), flat(X), flat(U))), T - 1)
    with pytest.raises(ValueError, match="say which are which"):
        datasets.read(csv("episode,state_machine,u0,u1", flat(EPISODE), flat(LABELS), flat(U)))


def test_an_npy_file_holds_observations_alone():
    np.save("log.npy", np.asfortranarray(X))
    np.testing.assert_array_equal([own.states for own in datasets.read("log.npy")], X)
    Path("log.npy").write_bytes(Path("log.npy").read_bytes()[:-1])
    with pytest.raises(ValueError, match="truncated"):
        datasets.read("log.npy")


def test_without_names_the_message_has_flags_that_work():
    header = "obs log, March\nlap,Time (sec),joint angle,speed,load,torque,cmd"
    path = csv(header, flat(EPISODE), flat(STEP), flat(X), flat(U))
    with pytest.raises(
        ValueError, match=r"columns are lap, Time .*, joint angle, speed,"
    ) as caught:
        datasets.read(path)
    flags = [shlex.split(own)[1:] for own in str(caught.value).split(" --")[1:]]
    check(datasets.read(path, *flags), T - 1)


def test_one_long_recording_is_linked_unless_a_column_marks_episodes():
    chosen = ["angle", "speed", "load"], ["torque", "brake"]
    path = csv(OWN, flat(EPISODE), flat(X), flat(U))
    with pytest.raises(ValueError, match=r"jump where lap does, as on line 42.*--episode lap"):
        datasets.read(path, *chosen)
    assert datasets.read(path, *chosen, "none").lengths.tolist() == [E * T - 1]
    dataset = datasets.read(csv(OWN, STEP[0] // 10, X[0, :T], U[0]), *chosen)
    assert dataset.lengths.tolist() == [T - 1]
    assert "  left out: lap" in dataset.describe()


def test_actions_under_an_unknown_name_get_a_warning():
    path = npz(observations=X, thrust=U, rewards=R)
    assert "among thrust, name them with --action" in datasets.read(path).warnings[0]
    check(datasets.read(path, action="thrust"), rewards=R)
    assert datasets.read(path, action="none").warnings == []


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def pickled():
    Path("log.dat").write_bytes(pickle.dumps(Bomb()))
    return "log.dat"


REFUSED = {
    "nothing says where an episode ends": lambda: npz(**D4RL),
    "one row a step": lambda: npz(image=FRAMES[0]),
    "the two overlap": lambda: hdf5(D4RL | {"ep_len": [T] * E, "ep_offset": np.arange(E)}),
    "lengths gives 492 rows": lambda: npz(**D4RL, lengths=[T + 1] * E),
    "obs holds pickled objects": lambda: npz(obs=np.array([Bomb()]), actions=U),
    "actions holds pickled objects": lambda: npz(obs=X, actions=np.array([Bomb()])),
    "is a pickle": pickled,
    "may be a time or a temperature": lambda: csv(
        f"run,T,{NAMES}", flat(EPISODE), -flat(STEP), *BODY
    ),
    "not one episode": lambda: Path(npz("shards/0.npz", observations=X, actions=U)).parent,
    "episode_3.npz has no done": lambda: (one_file_each(), npz("runs/episode_3.npz", obs=X[3]))[0],
    "is no log": lambda: ".",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_ambiguous_or_unsafe_is_refused_with_its_cause(cause):
    with pytest.raises(ValueError, match=cause) as caught:
        list(datasets.read(REFUSED[cause]()))
    assert "[None]" not in str(caught.value)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("package", "write"),
    [("zarr", lambda: diffusion_policy(2)), ("pyarrow", WHOLE["minari arrow"])],
)
def test_a_missing_package_is_named(package, write, monkeypatch):
    path = write()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModuleNotFoundError, match=rf"needs {package},.*\[data\]"):
        datasets.read(path)


@pytest.mark.parametrize("write", [lambda arrays: npz(**arrays), hdf5])
def test_a_long_recording_is_read_in_parts(write):
    values = np.arange(200_000 * 32.0).reshape(-1, 32) % 1001
    path = write({"observations": values})
    tracemalloc.start()
    total = sum(rows[:-1].sum() for rows, _ in datasets.read(path, episode="none").pieces())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == values[:-1].sum()
    assert peak < 0.7 * values.nbytes
