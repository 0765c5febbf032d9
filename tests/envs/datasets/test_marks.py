"""Masks, dates, flags and text say the same in every layout."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr

from wm_envs import datasets

E, T = 12, 30
GENERATOR = np.random.default_rng(0)
U, X = GENERATOR.normal(size=(E, T, 1)), GENERATOR.normal(size=(E, T + 1, 3))
for t in range(T):
    X[:, t + 1] = 0.95 * X[:, t] + 0.2 * X[:, t + 1] + 0.2 * U[:, t]
NOW, (EPISODE, STEP) = X[:, :T], np.indices((E, T))
ROWS = GENERATOR.integers(5, T, E)
LIVE = ROWS[:, None] > STEP
JUNK = np.where(LIVE[..., None], NOW, GENERATOR.normal(size=NOW.shape))
START = pd.Timestamp("2020-01-01 23:58:00")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat(array):
    return array.reshape(E * T, *array.shape[2:])


def table(observations=NOW, **more):
    columns = {f"obs_{i}": observations[..., i] for i in range(3)} | {"action_0": U} | more
    return pd.DataFrame({n: own.ravel() if own.ndim > 1 else own for n, own in columns.items()})


def saved(frame, kind="csv"):
    getattr(frame, f"to_{kind}")(f"log.{kind}", index=False)
    return f"log.{kind}"


def npz(**arrays):
    np.savez("log.npz", **arrays)
    return "log.npz"


def flat_npz(**arrays):
    return npz(**{name: flat(own) for name, own in arrays.items()})


def groups(**arrays):
    with h5py.File("log.h5", "w") as file:
        file.update({f"data/demo_{e}/{n}": own[e] for n, own in arrays.items() for e in range(E)})
    return "log.h5"


def files(**arrays):
    Path("runs").mkdir()
    for e in range(E):
        np.savez(f"runs/{e}.npz", **{name: own[e] for name, own in arrays.items()})
    return "runs"


def replay(version=2, **arrays):
    group = zarr.open_group("log.zarr", mode="w", zarr_format=version)
    for name, own in arrays.items():
        group.create_array(f"data/{name}", data=flat(own), chunks=(100, *own.shape[2:]))
    group.create_array("meta/episode_ends", data=T * np.arange(1, E + 1))
    return "log.zarr"


def check(path, rows=T, **flags):
    """The episodes may come in any order."""
    dataset = datasets.read(path, **flags)
    found = sorted(dataset, key=lambda episode: episode.states[0, 0])
    assert len(found) == E
    for episode, e in zip(found, X[:, 0, 0].argsort(), strict=True):
        count = np.broadcast_to(rows, E)[e]
        np.testing.assert_array_equal(episode.states, X[e, :count])
        np.testing.assert_array_equal(episode.actions, U[e, : count - 1])
    assert dataset.warnings == []
    return dataset


ZEROS = {"obs": NOW * LIVE[..., None], "actions": U * LIVE[..., None]}
IN_TURN = np.arange(E * T).reshape(E, T).T.ravel()
PADDED = {
    "flat": lambda: flat_npz(obs=JUNK, actions=U, episode=EPISODE, mask=LIVE),
    "flat, without ids": lambda: flat_npz(obs=JUNK, actions=U, is_pad=~LIVE),
    "flat, done": lambda: flat_npz(**ZEROS, valid=LIVE, done=ROWS[:, None] - 1 <= STEP),
    "csv": lambda: saved(table(JUNK, episode=EPISODE, mask=LIVE)),
    "csv, in turn": lambda: saved(table(JUNK, env=EPISODE, mask=LIVE).iloc[IN_TURN]),
    "csv, padded steps": lambda: saved(
        table(JUNK, episode=EPISODE * LIVE, step=STEP * LIVE, mask=1 * LIVE)[::-1]
    ),
    "parquet": lambda: saved(table(JUNK, episode=EPISODE, mask=LIVE), "parquet"),
    "groups": lambda: groups(obs=JUNK, actions=U, mask=LIVE),
    "groups, mask of actions": lambda: groups(obs=JUNK, actions=U[:, :-1], mask=LIVE[:, 1:]),
    "files": lambda: files(obs=JUNK, actions=U, mask=LIVE),
    "zarr": lambda: replay(joints=JUNK, action=U, mask=LIVE),
}


@pytest.mark.parametrize("name", PADDED)
def test_padding_is_left_out_of_every_layout(name):
    assert "padding is left out" in "".join(check(PADDED[name](), ROWS).describe())


@pytest.mark.parametrize("write", [groups, replay, files])
def test_unmarked_padding_is_left_out_only_with_a_flag(write):
    with pytest.raises(ValueError, match=r"rows of 0 at one end.*give --padding fill"):
        datasets.read(path := write(**ZEROS))
    check(path, ROWS, padding="fill")


def test_masks_beside_next_observations_are_no_padding():
    check(flat_npz(obs=NOW, next_obs=X[:, 1:], actions=U, masks=STEP < T - 1), T + 1)


TIMES = START + pd.to_timedelta(np.arange(E * T) / 2 + 86400 * EPISODE.ravel(), "s")
SPELT = {
    "iso": TIMES.map(pd.Timestamp.isoformat),
    "zones": TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo").astype(str),
    "day first": TIMES.strftime("%d/%m/%Y %H:%M:%S.%f"),
    "month first": TIMES.strftime("%m/%d/%Y %H:%M:%S.%f").str.removesuffix(".000000"),
    "of the day": (START - pd.to_timedelta(60 * EPISODE.ravel() - STEP.ravel(), "s")).time,
    "native": TIMES,
    "native with a zone": TIMES.tz_localize("Europe/Paris"),
    "durations": TIMES - START,
}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("name", SPELT)
def test_dates_order_the_rows_and_their_gaps_are_not_bridged(name, kind):
    check(saved(table(timestamp=SPELT[name])[::-1], kind))


def test_dates_need_no_usual_name_and_may_be_an_array():
    check(saved(table(episode=EPISODE, written=TIMES).sample(frac=1, random_state=0)))
    table().set_index(TIMES).to_csv("log.csv")
    check("log.csv")
    for times in (TIMES.to_numpy(), TIMES.to_numpy().astype(str)):
        check(npz(obs=flat(NOW), actions=flat(U), time=times))


def test_a_frame_number_counts_steps_but_a_constant_one_does_not():
    check(saved(table(episode=EPISODE, frame=STEP)[::-1]))
    check(saved(table(episode=EPISODE, frame_id=0 * STEP)))
    check(flat_npz(obs=NOW, actions=U, frame=STEP))


def buffer(**arrays):
    """Steps × 3 envs."""
    turned = {n: a.reshape(3, -1, *a.shape[2:]).swapaxes(0, 1) for n, a in arrays.items()}
    return npz(**turned)


@pytest.mark.parametrize(
    "write", [buffer, flat_npz, lambda obs, actions, dones: saved(table(obs, done=dones))]
)
def test_done_marks_last_rows_and_cleanrls_first_rows_need_a_flag(write):
    check(write(obs=NOW, actions=U, dones=STEP == T - 1))
    path = write(obs=NOW, actions=U, dones=(STEP == 0) & (EPISODE > 0))
    with pytest.raises(ValueError, match=r"CleanRL.*give --done first"):
        datasets.read(path)
    check(path, done="first")


@pytest.mark.parametrize(("version", "chunk"), [(2, "data/action/1.0"), (3, "data/action/c/1/0")])
def test_a_missing_chunk_is_refused(version, chunk):
    check(path := replay(version, state=NOW, action=U))
    Path(path, chunk).unlink()
    with pytest.raises(ValueError, match=f"action lacks the chunk {chunk}, from row 100,"):
        datasets.read(path)
    assert not datasets.read(path, padding="none")[4].actions.any()
    assert len(datasets.read(path, action="none")) == E


def test_a_parquet_file_follows_the_rules_of_tables():
    following = {f"obs_next_{i}": X[:, 1:, i] for i in range(3)}
    check(saved(table(**following), "parquet"), T + 1)
    named = table(lap=np.char.add("lap ", EPISODE.astype(str))).astype({"lap": "category"})
    check(path := saved(named, "parquet"), episode="lap")
    with pytest.raises(ValueError, match=r"as on row 30, .*--episode lap"):
        datasets.read(path)
    with pytest.raises(ValueError, match="lap holds text, where numbers"):
        datasets.read(path, "lap")
    assert len(datasets.read(saved(table()[:T], "parquet"))) == 1


@pytest.mark.parametrize("observed", ["state", "x"])
def test_words_and_text_ids_may_stand_beside_vectors(observed):
    words = np.where(flat(U)[:, 0] > 0, "Open", "shut")
    columns = {observed: [*flat(NOW)], "valve": words, "trial": [f"t{e}" for e in flat(EPISODE)]}
    dataset = datasets.read(saved(pd.DataFrame(columns), "parquet"), action="valve")
    given = np.array(dataset.words[0])[np.stack([own.actions for own in dataset]).astype(int)]
    np.testing.assert_array_equal(given[..., 0], words.reshape(E, T)[:, :-1])


def test_observations_may_be_one_number_a_step():
    scalars, pushes = np.tile(X[..., 0], (3, 1)), np.tile(U[..., 0], (3, 1))
    for observations, actions, axis in [
        (scalars, pushes, None),
        (scalars[:, :T], pushes, 1),
        (scalars.T, pushes.T, None),
    ]:
        dataset = datasets.read(npz(observations=observations, actions=actions), time_axis=axis)
        assert len(dataset) == 3 * E
        np.testing.assert_array_equal(dataset[1].states[:T, 0], X[1, :T, 0])
    wide = np.tile(flat(NOW), 4)
    with pytest.raises(ValueError, match="nothing says where an episode ends"):
        datasets.read(npz(observations=wide, actions=wide[:, 1:]))
