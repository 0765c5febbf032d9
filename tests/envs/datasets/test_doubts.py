"""A log gives exactly its transitions, or is refused with the flag under which it does."""

import io
import json
import re
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from PIL import Image

from wm_bench.cli import main
from wm_envs import datasets

E, T = 60, 20
EPISODE, STEP = np.indices((E, T))
LAST = STEP == T - 1


def simulated(persistence, push, noise, policy=lambda x, u, chance: chance, seed=0):
    """States (E, T + 1, 3) and actions (E, T, 1). A policy sees the state and its last action."""
    generator = np.random.default_rng(seed)
    x, u = generator.normal(size=(E, T + 1, 3)), np.zeros((E, T, 1))
    for t in range(T):
        u[:, t] = policy(x[:, t], u[:, t - 1], generator.normal(size=(E, 1)))
        x[:, t + 1] = persistence * x[:, t] + push * u[:, t] + noise * x[:, t + 1]
    return x, u


X, U = simulated(*np.array([[0.9, 0.5, 0.2], [0, 0.7, 0], [0.44, 0.5, 0.98]]))
LED_HERE, R = np.pad(U, [(0, 0), (1, 0), (0, 0)]), np.cos(U[..., 0])


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat(array):
    return array.reshape(-1, *array.shape[2:])


def csv(seen=X[:, :T], acts=U, rows=slice(None), **columns):
    table = pd.DataFrame(flat(seen)).add_prefix("obs_").assign(action_0=acts.ravel())
    table = table.assign(**{name: np.ravel(own) for name, own in columns.items()})
    table.iloc[rows].to_csv("log.csv", index=False)
    return "log.csv"


def npz(name="log.npz", **arrays):
    np.savez(name, **arrays)
    return name


def hdf5(arrays, name="log.h5", **attributes):
    with h5py.File(name, "w") as file:
        file.update(arrays)
        file.get("data", file).attrs.update(attributes)
    return name


def demos(seen, **attributes):
    arrays = {f"data/demo_{e}/obs/ee_pos": seen[e] for e in range(E)}
    return hdf5(arrays | {f"data/demo_{e}/actions": U[e] for e in range(E)}, **attributes)


def episode_files(seen=X, **more):
    Path("runs").mkdir()
    for e in range(E):
        ones = np.ones((T + 1, 1))
        npz(f"runs/{e}_{T}.npz", observation=seen[e], action=LED_HERE[e], discount=ones, **more)
    return "runs"


def vector_env(envs, following=False):
    """As Gymnasium's give it: the step after an end only resets."""
    ends = np.broadcast_to(np.arange(T + 1) == T - 1, (E, T + 1))
    parts = {"obs": X, "actions": np.concatenate([U, U[:, :1]], 1), "truncated": ends}
    parts = {n: own.reshape(envs, -1, *own.shape[2:]).swapaxes(0, 1) for n, own in parts.items()}
    parts = {n: own[:, 0] if envs == 1 else own for n, own in parts.items()}
    if following:
        parts = {n: own[:-1] for n, own in parts.items()} | {"next_obs": parts["obs"][1:]}
    return npz(**parts)


def half_full(**more):
    parts = {"observations": X[:, :T], "actions": U, "terminals": LAST} | more
    return npz(**{name: np.r_[flat(own), 0 * flat(own)] for name, own in parts.items()})


def assert_holds(dataset, first=0, last=T - 1, x=X, u=U):
    """Each transition between these steps, and no other."""
    found = [np.hstack([own.states[:-1], own.actions, own.states[1:]]) for own in dataset]
    true = flat(np.dstack([x[:, first:last], u[:, first:last], x[:, first + 1 : last + 1]]))
    assert sorted(np.concatenate(found).tolist()) == sorted(true.tolist())
    assert len(dataset) == E


def clock(rate, digits):
    return {"episode": EPISODE, "time": (STEP / rate).round(digits)}


KINDS = np.tile(np.r_[0, np.ones(T - 1), 2], E)
PLAIN = {
    **{
        f"a countdown {name}": lambda name=name: csv(episode=EPISODE, **{name: T - STEP})
        for name in ("time_left", "time_budget", "steps_left")
    },
    "run is a session": lambda: csv(run=EPISODE // 30, done=1 * LAST),
    "and steps restart in it": lambda: csv(run=EPISODE // 30, step=STEP),
    "done is success": lambda: csv(episode=EPISODE, done=1 * (STEP % 7 == 3)),
    "to the end of a trial": lambda: csv(trial=EPISODE, done=1 * (STEP > 12)),
    **{
        f"done is {yes}": lambda yes=yes, no=no: csv(done=np.where(LAST, yes, no))
        for yes, no in [("yes", "no"), ("Y", "N"), ("WAHR", "FALSCH"), ("x", ""), ("timeout", "")]
    },
    "timeout is seconds": lambda: csv(done=LAST, timeout=30 + 0 * STEP),
    **{
        f"{name} is a sensor": lambda name=name: csv(episode=EPISODE, **{name: STEP % 10 < 2})
        for name in ("mask", "valid")
    },
    "masks are 1 − done": lambda: csv(episode=EPISODE, masks=~LAST),
    **{
        f"{rate} Hz to {digits} digits": lambda own=(rate, digits): csv(**clock(*own))
        for rate, digits in [(75, 2), (30, 2), (60, 2), (95, 2), (7, 1), (30, 1), (750, 3)]
    },
    "a clock with jitter": lambda: csv(episode=EPISODE, time=STEP + 0.3 * np.sin(9 * U[..., 0])),
    "ids too long for a float": lambda: csv(episode=EPISODE + 2**60),
    "ids that differ in case": lambda: csv(episode=np.array([*"aAbB"] * 15)[EPISODE]),
    "a clock with coarse ticks": lambda: csv(episode=EPISODE, time=STEP / 50 // (1 / 64) / 64),
    "a clock of each phase": lambda: csv(episode=EPISODE, time_in_phase=STEP % 5 / 10),
    "time is a duration": lambda: csv(episode=EPISODE, time=abs(R)),
    "step is a size": lambda: csv(episode=EPISODE, step=abs(R)),
    "tick is an encoder's": lambda: csv(episode=EPISODE, tick=(1e6 * R).round()),
    "newest first": lambda: csv(rows=slice(None, None, -1), **clock(50, 2)),
    "about the action": lambda: csv(episode=EPISODE, action_logprob=R, action_std_0=R),
}
WHOLE = {
    "exorl": episode_files,
    "v-d4rl": lambda: hdf5({"observation": flat(X), "action": flat(LED_HERE), "step_type": KINDS}),
    "a pole's length": lambda: npz(observations=X, actions=U, length=1.5 + R[:, 0]),
    "in whole metres": lambda: npz(observations=X, actions=U, length=1 + np.arange(E) % 3),
}


@pytest.mark.parametrize("name", [*PLAIN, *WHOLE])
def test_a_doubtful_column_or_a_known_layout_needs_no_flag(name):
    dataset = datasets.read((PLAIN | WHOLE)[name]())
    assert_holds(dataset, last=T - (name in PLAIN))
    assert dataset.warnings == []


def test_liberos_observations_follow_their_actions():
    assert_holds(datasets.read(demos(X[:, 1:], bddl_file_name="task.bddl")), 1, T)


IN_TURN = np.arange(E * T).reshape(4, -1).T.ravel()
DOUBTED = {
    "written after the step": (lambda: csv(X[:, 1:], episode=EPISODE), "--logged after", 1, T),
    "so in robomimic's layout": (lambda: demos(X[:, 1:]), "--logged after", 1, T),
    "no first action": (
        lambda: csv(
            X, LED_HERE * np.r_[np.nan, np.ones(T)][:, None], ep=np.indices(X.shape[:2])[0]
        ),
        *("--logged after", 0, T),
    ),
    "a vector env": (lambda: vector_env(4), "--done before-last", 0, T),
    "of one env": (lambda: vector_env(1), "--done before-last", 0, T),
    "with next observations": (lambda: vector_env(4, True), "--done before-last", 0, T),
    "half full": (half_full, "--padding fill", 0, T - 1),
    "and with next": (lambda: half_full(next_observations=X[:, 1:]), "--padding fill", 0, T),
    "ids a row early": (lambda: csv(ep=flat(LAST).cumsum()), "--done before-last", 0, T - 1),
    "envs in turn, as in CleanRL": (
        lambda: csv(rows=IN_TURN, env=EPISODE // 15, done=STEP == 0),
        *("--done first", 0, T - 1),
    ),
    "step counts down": (lambda: csv(episode=EPISODE, step=T - STEP), "--step none", 0, T - 1),
    "an unknown flag": (lambda: csv(fell=LAST), "--episode fell --done last", 0, T - 1),
    "done in other words": (
        lambda: csv(done=np.where(LAST, "over", "running")),
        *("--episode done --done last", 0, T - 1),
    ),
    "episode is a session": (
        lambda: csv(episode=EPISODE // 30, done=LAST),
        *("--episode episode,done --done last", 0, T - 1),
    ),
    "an unknown id": (lambda: csv(lap=EPISODE), "--episode lap", 0, T - 1),
    "an unknown counter": (lambda: csv(k=STEP), "--step k", 0, T - 1),
    "no mark": (csv, "--episode-rows 20", 0, T - 1),
    "time counts down": (lambda: csv(episode=EPISODE, time=T - STEP), "--step none", 0, T - 1),
    "a sensor like a mask": (
        lambda: csv(episode=EPISODE, mask=STEP < 3 + EPISODE % 9),
        *("--padding none", 0, T - 1),
    ),
}


@pytest.mark.parametrize("name", DOUBTED)
def test_a_log_in_doubt_is_refused_with_the_flag_that_makes_it_right(name, capsys):
    write, words, first, last = DOUBTED[name]
    with pytest.raises(ValueError, match=f"give {words}"):
        datasets.read(path := write())
    flags = {own.replace("-", "_"): value for own, value in re.findall(r"--(\S+) (\S+)", words)}
    flags = {own: int(value) if value.isdigit() else value for own, value in flags.items()}
    assert_holds(datasets.read(path, **flags), first, last)
    main(["spectrum", path, "--k", "1", "--json", *words.split()])
    assert json.loads(capsys.readouterr().out)["control"][0:3].count(0) < 3


POLICIES = {
    "follows the state": lambda x, u, chance: -0.8 * x[:, 1:2] + 0.2 * chance,
    "exactly": lambda x, u, chance: -0.8 * x[:, 1:2],
    "all but exactly": lambda x, u, chance: -0.5 * x[:, :1] - x[:, 1:2] + 0.01 * chance,
    "slowly": lambda x, u, chance: 0.7 * u - 0.3 * x[:, 1:2] + 0.05 * chance,
    "leads the arm": lambda x, u, chance: x[:, 1:2] + 0.1 * chance,
    "switches": lambda x, u, chance: -np.sign(x[:, 1:2]),
    "holds": lambda x, u, chance: np.where(abs(chance) > 1.2, chance, u),
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("noise", [0.01, 0.4])
@pytest.mark.parametrize("push", [0, 0.05, 0.5])
def test_actions_that_follow_the_state_are_not_taken_for_late_ones(policy, noise, push):
    x, u = simulated(np.array([0.9, 0.6, 0.2]), np.array([0, push, 0]), noise, POLICIES[policy])
    assert_holds(datasets.read(npz(observations=x, actions=u)), 0, T, x, u)


@pytest.mark.parametrize("kind", ["stalls", "pushes on", "rests", "slows down", "settles at 0"])
def test_a_robot_that_stands_still_is_no_padding(kind):
    stops = 12 + (0 if kind == "rests" else np.arange(E)[:, None] % 7)
    moving = np.arange(T + 1) < stops + np.zeros((E, 1))
    pace = (stops - np.arange(T + 1)).clip(0) ** 2 / 100 if kind[:2] in ("sl", "se") else moving
    x = np.cumsum(X * pace[..., None], 1)
    x -= x[:, -1:] * (kind == "settles at 0")
    u = {"stalls": U, "pushes on": 1 + 0 * U}.get(kind, U * moving[:, 1:, None])
    assert_holds(datasets.read(npz(observations=x, actions=u)), 0, T, x, u)


def test_resets_that_nothing_marks_are_refused_in_any_layout():
    x = X[:, :1] + np.cumsum(X, 1) / 100
    kept = np.arange(T + 1) < np.random.default_rng(0).integers(12, T, (E, 1))
    group = zarr.open_group("log.zarr", mode="w")
    group["data/state"], group["meta/episode_ends"] = x[kept], np.array([kept.sum()])
    for path in ("log.zarr", csv(x[kept][None], 0 * x[kept][:, 0])):
        with pytest.raises(ValueError, match=r"jump at .* of the steps.*give --jumps keep"):
            datasets.read(path)
        assert datasets.read(path, jumps="keep").transitions == kept.sum() - 1


@pytest.fixture(scope="module", params=["CartPole-v1", "Acrobot-v1"])
def played(request):
    """Gymnasium's own vector env, whose episodes differ in length."""
    envs = gym.make_vec(request.param, 4, "sync", max_episode_steps=30)
    envs.action_space.seed(0)
    seen, rows = envs.reset(seed=0)[0], []
    for _ in range(500):
        after, _, ended, cut, _ = envs.step(action := envs.action_space.sample())
        rows.append((seen, action, ended | cut, seen := after))
    return [np.array(own).swapaxes(0, 1) for own in zip(*rows, strict=True)]


def test_faults_in_the_log_of_a_real_env_are_told_apart(played):
    seen, actions, done, after = played
    real = ~np.pad(done[:, :-1], [(0, 0), (1, 0)])
    ids = (done.cumsum(1) - done + 1000 * np.arange(4)[:, None])[real]
    path = npz(obs=seen, actions=actions, done=done)
    with pytest.raises(ValueError, match="give --done before-last"):
        datasets.read(path)
    assert datasets.read(path, done="before-last").transitions == real[:, :-1].sum()
    assert len(datasets.read(npz(obs=seen[real], actions=actions[real], episode=ids))) > 60
    with pytest.raises(ValueError, match="give --logged after"):
        datasets.read(npz(obs=after[real], actions=actions[real], episode=ids))
    with pytest.raises(ValueError, match="as if an episode began there"):
        datasets.read(npz(obs=seen[real], actions=actions[real], episode=ids // 5))


def test_rows_that_are_shuffled_need_a_column_of_steps():
    path = csv(rows=np.random.default_rng(0).permutation(E * T), episode=EPISODE, k=STEP)
    with pytest.raises(ValueError, match=r"as if shuffled.*with --step"):
        datasets.read(path)
    assert_holds(datasets.read(path, step="k"))


def test_a_first_action_of_0_shifts_no_other_log():
    x, u = simulated(0.6, np.array([0, 0.7, 0]), 0.4)
    u[:, 0], x[:, 0] = 0, x[:, 1] / 0.6
    assert_holds(datasets.read(csv(x[:, :T], u, episode=EPISODE, discount=1 + 0 * STEP)), x=x, u=u)
    Path("runs").mkdir()
    for e in range(E):
        npz(f"runs/{e}.npz", observation=x[e, :T], action=u[e], reward=R[e], discount=np.ones(T))
    with pytest.raises(ValueError, match=r"looks like ExORL.*give --logged before"):
        datasets.read("runs")
    assert_holds(dataset := datasets.read("runs", logged="before"), x=x, u=u)
    np.testing.assert_array_equal(dataset[0].rewards, R[0, :-1])


def test_steps_that_a_file_lacks_are_not_bridged():
    Path("runs").mkdir()
    kept = np.delete(np.arange(T), 7)
    for e in range(E):
        npz(f"runs/{e}.npz", obs=X[e, kept], action=U[e, kept], step=kept)
    assert datasets.read("runs").lengths.tolist() == [6, T - 9] * E


def test_repeats_after_done_are_padding():
    rows = np.minimum(np.arange(T), 5 + np.arange(E)[:, None] % 9)
    done = rows.max(1, keepdims=True) - 1 == STEP
    path = npz(obs=X[EPISODE, rows], actions=U[EPISODE, rows], done=done)
    with pytest.raises(ValueError, match="give --padding fill"):
        datasets.read(path)
    assert datasets.read(path, padding="fill").transitions == (rows.max(1) - 1).sum()


def test_rows_that_an_even_clock_lacks_are_not_bridged():
    rows = np.flatnonzero(np.random.default_rng(0).random(E * T) > 0.1)
    dataset = datasets.read(csv(rows=rows, **clock(100, 2)))
    assert dataset.transitions == ((np.diff(rows) == 1) & (rows[1:] % T > 0)).sum()


def test_stable_worldmodels_rewards_are_those_that_led_to_a_row():
    columns = {"observation": X, "action": np.roll(LED_HERE, -1, 1), "terminated": 0 * X[..., 0]}
    columns |= {"reward": np.pad(R, [(0, 0), (1, 0)], constant_values=7)}
    listed = {"ep_len": [T + 1] * E, "ep_offset": (T + 1) * np.arange(E)}
    dataset = datasets.read(hdf5({name: flat(own) for name, own in columns.items()} | listed))
    assert_holds(dataset, 0, T)
    np.testing.assert_array_equal([own.rewards for own in dataset], R)


def test_whole_number_commands_are_amounts_unless_a_flag_says_otherwise():
    switch, still = 1.0 * (U > 0), 3 + 1.0 * np.sign(U)
    path = npz(observations=X, actions=np.dstack([(128 + 30 * U).round(), still, switch]))
    sizes = lambda **flags: [  # noqa: E731
        own if own is None else len(own) for own in datasets.read(path, **flags).labels
    ]
    assert sizes() == [None, None, 2]
    assert sizes(discrete="action_1") == [None, 2, None]
    assert sizes(discrete="none") == [None] * 3


def test_a_column_that_may_be_an_action_is_left_out_with_a_warning():
    dataset = datasets.read(csv(episode=EPISODE, action_gripper=R, action_boost=R))
    assert dataset.action_names == ["action_0", "action_gripper"]
    assert "among action_boost, name them with --action" in dataset.warnings[0]


@pytest.mark.parametrize("ragged", [False, True])
def test_rows_of_jpeg_bytes_are_frames(ragged):
    frames = (
        np.zeros((3, 5, 16, 24, 3), np.uint8) + np.arange(5, dtype="u1")[:, None, None, None] * 50
    )
    Path("runs").mkdir()
    for e, episode in enumerate(frames):
        files = [io.BytesIO() for _ in episode]
        for frame, file in zip(episode, files, strict=True):
            Image.fromarray(frame).save(file, "JPEG")
        rows = [np.frombuffer(own.getvalue().ljust(900 + e, b"\0"), np.uint8) for own in files]
        with h5py.File(f"runs/episode_{e}.hdf5", "w") as file:
            kind = h5py.vlen_dtype(np.uint8) if ragged else np.uint8
            file.create_dataset("observations/images/top", (5,) if ragged else (5, 900 + e), kind)
            for at, row in enumerate(rows):
                file["observations/images/top"][at] = row
            file.update({"observations/qpos": X[e, :5], "action": U[e, :5]})
    dataset = datasets.read("runs")
    assert abs(np.array([own.pixels for own in dataset], int) - frames).max() <= 1
    np.testing.assert_array_equal(dataset[2].states, X[2, :5])


def test_frames_of_0_and_1_are_not_black():
    masks = np.random.default_rng(0).integers(2, size=(4, T + 1, 8, 8, 3), dtype=np.uint8)
    assert (datasets.read(npz(pixels=masks, actions=U[:4]))[1].pixels == 255 * masks[1]).all()


@pytest.mark.parametrize("start", [0, 1])
def test_bytes_that_are_dark_but_for_a_late_frame_are_read_as_stored(start):
    frames = np.random.default_rng(0).integers(start + 1, size=(E, T + 1, 8, 8, 3), dtype=np.uint8)
    frames[3, -1, :4] = 90
    dataset = datasets.read(npz(pixels=frames, actions=U))
    np.testing.assert_array_equal([own.pixels for own in dataset], frames)


@pytest.mark.parametrize("late", [90, -1])
def test_floats_that_leave_the_range_of_the_first_frames_are_refused(late):
    frames = np.random.default_rng(0).random((4, T + 1, 8, 8, 3))
    frames[3, -1, :4] = late
    with pytest.raises(ValueError, match=r"episode 3, step 0 on go .* within 0 to 1"):
        datasets.read(npz(pixels=frames, actions=U[:4]))[3]


@pytest.mark.parametrize("step", [0, T])
def test_floats_that_overshoot_a_little_are_clipped(step):
    frames = np.random.default_rng(0).integers(256, size=(4, T + 1, 8, 8, 3)) / 255
    frames[3, step, 0] = 1.02
    pixels = datasets.read(npz(pixels=frames, actions=U[:4]))[3].pixels
    np.testing.assert_array_equal(pixels, (255 * frames[3].clip(0, 1)).round())


@pytest.mark.parametrize("late", [1000, np.nan])
def test_zarrs_floats_that_no_byte_holds_are_refused(late):
    frames = np.random.default_rng(0).integers(256, size=(T, 8, 8, 3)).astype(np.float32)
    frames[-1, 0] = late
    group = zarr.open_group("log.zarr", mode="w")
    group["data/img"], group["meta/episode_ends"] = frames, np.array([T])
    with pytest.raises(ValueError, match="img has a frame that goes from"):
        datasets.read("log.zarr")[0]


def test_of_drqs_stacks_the_newest_frame_is_read():
    stacks = np.random.default_rng(0).integers(256, size=(E, T + 1, 9, 32, 32), dtype=np.uint8)
    episode = datasets.read(episode_files(stacks))[3]
    np.testing.assert_array_equal(episode.pixels, stacks[3, :, 6:].transpose(0, 2, 3, 1))
    np.testing.assert_array_equal(episode.actions, U[3])


@pytest.mark.parametrize(
    ("file", "layout"),
    [("1.0.0/a-train.tfrecord-00000-of-00001", "RLDS"), ("a.lance/data/b.lance", "Lance")],
)
def test_a_layout_that_is_not_read_is_named(file, layout):
    (path := Path("log", file)).parent.mkdir(parents=True)
    path.write_bytes(b"\1\0\0")
    for given in ("log", path):
        with pytest.raises(ValueError, match=f"stored as {layout}"):
            datasets.read(given)


def test_a_missing_codec_is_named_where_it_is_needed():
    group = zarr.open_group("log.zarr", mode="w", zarr_format=2)
    group["data/state"], group["data/img"] = flat(X), np.ones((E * (T + 1), 6, 6, 3), np.uint8)
    group["meta/episode_ends"] = (T + 1) * np.arange(1, E + 1)
    file = Path("log.zarr/data/img/.zarray")
    codec = {"compressor": {"id": "imagecodecs_jpegxl"}}
    file.write_text(json.dumps(json.loads(file.read_text()) | codec))
    with pytest.raises(ValueError, match="imagecodecs_jpegxl"):
        datasets.read("log.zarr")[0]
    assert len(datasets.read("log.zarr", "state")) == E
    with h5py.File("log.h5", "w") as file:
        file.create_dataset("obs", X.shape, "f4", compression=40_000, allow_unknown_filter=True)
    with pytest.raises(ValueError, match="needs the HDF5 filter 40000"):
        datasets.read("log.h5")
