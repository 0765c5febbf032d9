import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from PIL import Image

from wm_bench.cli import main
from wm_bench.commands.columns import Reading
from wm_bench.commands.spectrum import spectrum
from wm_bench.log_spectrum.findings import Findings
from wm_bench.log_spectrum.flat_log import FlatLog
from wm_envs import datasets
from wm_envs.datasets import dataset as dataset_module

GENERATOR = np.random.default_rng(0)
ACTIONS = GENERATOR.standard_normal((6, 15, 1)).round(4)
OBSERVATIONS = GENERATOR.standard_normal((6, 16, 3)).cumsum(1).round(4)
HEADER = ["episode", "obs_1", "obs_2", "obs_10", "action_0"]
ROWS = [
    [str(e), *map(str, OBSERVATIONS[e, t]), str(ACTIONS[e, t, 0]) if t < 15 else ""]
    for e in range(6)
    for t in range(16)
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """The JSON, with stderr under "stderr"."""

    def run(path, k=1, observation=(), **options):
        spectrum(Path(path), k, json=True, reading=Reading((observation,)), **options)
        out, err = capsys.readouterr()
        return json.loads(out) | {"stderr": err}

    return run


@pytest.fixture
def clean(run):
    return run(npz())


def npz(observations=OBSERVATIONS, actions=ACTIONS, save=np.savez):
    save("log.npz", observations=observations, **({} if actions is None else {"actions": actions}))
    return "log.npz"


def text(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


def csv(contents):
    Path("log.csv").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "log.csv"


def edited(row, column, value):
    rows = [list(each) for each in ROWS]
    rows[row][column] = value
    return text(rows)


def with_steps(order):
    return text([[*ROWS[i], str(i % 16)] for i in order], [*HEADER, "step"])


def assert_same(found, expected, rtol=1e-6):
    assert found["transitions"] == expected["transitions"]
    assert found["kept"] == expected["kept"]
    for key in ("variance", "persistence", "control", "misfit"):
        np.testing.assert_allclose(found[key], expected[key], rtol=rtol, atol=rtol)


def explore(name, episodes, deviation, **keywords):
    env = gym.make_vec(name, episodes, **keywords)
    actions = np.random.default_rng(0).normal(0, deviation, (199, *env.action_space.shape))
    observations = [env.reset(seed=0)[0], *(env.step(each)[0] for each in actions)]
    return npz(np.stack(observations, 1), actions.swapaxes(0, 1))


def write_minari(observation_space, action_space, episodes):
    storage = minari.dataset.minari_storage.MinariStorage.new(
        Path("data").resolve(), observation_space, action_space
    )
    storage.update_metadata({"dataset_id": "log-v0", "minari_version": minari.__version__})
    for observations, actions in episodes:
        flags = np.zeros(len(actions), bool)
        buffer = minari.data_collector.EpisodeBuffer(
            observations=observations,
            actions=actions,
            rewards=np.zeros(len(actions)),
            terminations=flags,
            truncations=flags,
        )
        storage.update_episodes([buffer])
    return "."


def write_hdf5(name="state", lengths=16):
    with h5py.File("log.h5", "w") as file:
        file[name] = OBSERVATIONS.reshape(-1, 3)
        file["action"] = np.pad(ACTIONS[..., 0], [(0, 0), (0, 1)], constant_values=np.nan).ravel()
        file["ep_len"], file["ep_offset"] = np.broadcast_to(lengths, 6), 16 * np.arange(6)
    return "log.h5"


def box(*shape):
    return gym.spaces.Box(-np.inf, np.inf, shape, np.float64)


def test_the_default_system_gets_the_theorys_sets_and_no_warning(capsys):
    main(["spectrum", explore("wm_envs:SpectralModes-v0", 500, 0.2), "--k", "3", "--json"])
    out, err = capsys.readouterr()
    assert json.loads(out)["kept"] == {
        "vae": [0, 1, 2],
        "obs": [3, 4, 5],
        "e2c": [0, 4, 5],
        "dreamer": [0, 1, 4],
        "jepa": [4, 5, 6],
        "infonce": [4, 5, 6],
        "inverse": [4, 5, 6],
        "spr": [3, 4, 6],
        "vamp": [3, 4, 6],
    }
    assert err.startswith("read log.npz as arrays of episodes × steps (npz): 500 episodes, 99,500")
    assert "warning" not in err


def test_the_losses_weights_reach_the_scores(run):
    found = run(npz(), sigma2=4, beta=0.5, lam=3)
    p, a = np.array(found["variance"]), np.array(found["predictability"])
    np.testing.assert_allclose(found["scores"]["e2c"], p * (1 + a) / 4 - 0.5 - 3 * (1 - a))


def test_pendulum_gets_a_warning(run):
    found = run(explore("Pendulum-v1", 10, 1))
    assert found["misfit"] > 0.8
    assert "do not trust" in found["stderr"]


@pytest.mark.parametrize("corner", ["top-left", "bottom-right"])
def test_the_stable_patch_is_named_and_drawn(corner, capsys):
    patch = {"nuisance": "stable", "corner": corner}
    datasets.write(datasets.Recipe(160, 30, size=18, patch=patch), "push.states")
    spectrum(Path("push.states"), 3, components=48)
    last = capsys.readouterr().out.splitlines()[-1]
    assert f"patch in the {corner} corner" in last
    mode = int(last.split()[5])
    image = abs(np.array(Image.open(f"push-modes/mode-{mode:03}.png")) - 128.0).sum(2)
    assert image.argmax() == (0 if corner == "top-left" else 18 * 18 - 1)
    assert len(list(Path("push-modes").iterdir())) == 48 + 1


def test_a_moving_patchs_modes_are_placed(capsys):
    patch = {"nuisance": "stable", "speed": 1}
    datasets.write(datasets.Recipe(160, 30, size=18, patch=patch), "push.states")
    spectrum(Path("push.states"), 3, components=48)
    assert "The most predictable is mode" in capsys.readouterr().out


def test_circles_are_recovered_from_their_frames(run):
    found = run(explore("wm_envs:SpectralCircles-v0", 40, 0.2), components=3)
    np.testing.assert_allclose(found["variance"], [0.5, 0.3, 0.125], rtol=0.25)
    np.testing.assert_allclose(found["persistence"], [0.2, 0.8, 0.97], atol=0.03)
    assert found["share_held"] > 0.99


def test_frames_give_one_result_in_every_format_and_in_parts(run, monkeypatch):
    recipe = datasets.Recipe(4, 12, size=18, patch={"nuisance": "stable"})
    for name, format in [("push.states", None), ("push.h5", None), ("push-v0", "minari")]:
        datasets.write(recipe, name, format)
    episodes = datasets.read("push.states")
    pixels, actions = np.stack([e.pixels for e in episodes]), [e.actions for e in episodes]
    expected = run(npz(pixels, actions))
    first = run(npz(pixels.transpose(0, 1, 4, 2, 3), actions))
    assert_same(first, expected, 1e-3)
    assert first["boxes"] == expected["boxes"]
    monkeypatch.setattr(dataset_module, "PIECE_VALUES", 5 * 18 * 18 * 3)
    for path in (npz(pixels, actions), "push.states", "push.h5", "push-v0"):
        found = run(path)
        assert_same(found, expected, 1e-3)
        assert found["episodes"] == 4
    assert_same(run("push.h5", observation=["state"]), run("push.states", observation=["state"]))


def test_images_replace_only_our_own(run):
    path = npz(np.random.default_rng(0).random((6, 16, 8, 8)))
    Path("log-modes").mkdir()
    Path("log-modes/notes.txt").write_text("mine")
    run(path, components=3)
    run(path, components=1)
    names = {file.name for file in Path("log-modes").iterdir()}
    assert names == {"all.png", "mode-000.png", "notes.txt"}
    Image.new("L", (1, 1)).save("log-modes/all.png")
    with pytest.raises(FileExistsError, match=r"all\.png is not from wm-bench"):
        run(path)
    assert Image.open("log-modes/all.png").size == (1, 1)


def test_a_wide_vector_is_reduced(run, clean):
    directions = np.linalg.qr(np.random.default_rng(0).standard_normal((1500, 3)))[0]
    found = run(npz(OBSERVATIONS @ directions.T))
    np.testing.assert_allclose(found["variance"], clean["variance"], rtol=0.01)


def test_vectors_give_one_result_in_every_format(run, clean):
    assert_same(run(npz(np.asfortranarray(OBSERVATIONS), ACTIONS[..., 0].astype(">f8"))), clean)
    assert_same(run(npz(save=np.savez_compressed)), clean)
    assert_same(run(write_hdf5()), clean)
    assert_same(run(write_hdf5("joints"), observation=["joints"]), clean)
    episodes = zip(OBSERVATIONS, ACTIONS, strict=True)
    assert_same(run(write_minari(box(3), box(1), episodes)), clean)


def test_minari_dicts_are_joined_and_discrete_actions_are_labels(run):
    labels = np.digitize(ACTIONS[..., 0], [-0.5, 0.5])
    space = gym.spaces.Dict(arm=box(2), goal=gym.spaces.Dict(x=box(1)))
    parts = [{"arm": each[:, :2], "goal": {"x": each[:, 2:]}} for each in OBSERVATIONS]
    path = write_minari(space, gym.spaces.Discrete(3), zip(parts, labels, strict=True))
    assert_same(run(path), run(npz(actions=np.eye(3)[labels])))
    assert len(run(path, observation=["arm"])["variance"]) == 2


def test_episodes_are_never_linked(run):
    levels = np.random.default_rng(0).standard_normal(40)
    rows = [[f"e{e}", str(level)] for e, level in enumerate(levels) for _ in range(2 + e % 3)]
    # Two logs, one after the other, that use the same ids.
    for contents in (rows, rows + [[name, str(-float(level))] for name, level in rows]):
        found = run(csv(text(contents, ["episode", "obs_0"])))
        assert found["persistence"] == pytest.approx([1], abs=1e-9)
        assert found["control"] == [0]
        assert "no actions" in found["stderr"]


def test_a_gap_in_the_steps_is_not_linked(run):
    found = run(csv(with_steps([i for i in range(96) if i != 20])))
    assert found["transitions"] == 90 - 2
    assert "after line 21" in found["stderr"]


def test_constant_and_repeated_columns_are_reported_and_left_out(run, clean):
    rows = [[*row, "0.1", "7"] for row in ROWS]
    found = run(csv(text(rows, [*HEADER, "obs_3", "action_1"])))
    assert_same(found, clean)
    assert "constant, and left out: obs_3, action_1" in found["stderr"]
    found = run(npz(OBSERVATIONS[..., [0, 1, 2, 2]]))
    assert len(found["variance"]) == 3
    assert "linear in the others" in found["stderr"]


SAVED = {
    "clean": text(),
    "bom and crlf": "\ufeff" + text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "tabs": text(separator="\t"),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted commas": text([[f'"{c.replace(".", ",")}"' for c in row] for row in ROWS]),
    "headers": text(header=[" Episode", "OBS_1 ", "Obs 2", '"obs_10"', "Action_0"], separator=", "),
    "title": "sep=;\nDonnées, mars;;\n\n".encode("cp1252") + text(separator=";").encode(),
    "empty rows": text().replace("\n", "\n,,,,\n\n"),
    "empty columns": text().replace("\n", ",,\n"),
    "extra columns": text([['"a,\nb"', *row] for row in ROWS], ["note", *HEADER]),
    "clock times": text([["12:00:00", *row] for row in ROWS], ["t", *HEADER]),
    "other order": text([row[::-1] for row in ROWS], HEADER[::-1]),
    "nan at the end": text().replace(",\n", ",NaN\n"),
    "action at the end": text().replace(",\n", ",9\n"),
    "short last rows": text().replace(",\n", "\n"),
    "ids as decimals": edited(3, 0, "0.00"),
    "minus signs": text().replace("-", "−"),
    "interleaved": text([ROWS[16 * e + t] for t in range(16) for e in range(6)]),
    "shuffled with steps": with_steps(np.random.default_rng(0).permutation(96)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_csv_as_spreadsheets_save_it_gives_the_clean_result(name, run, clean):
    found = run(csv(SAVED[name]))
    assert_same(found, clean)
    np.testing.assert_allclose(found["directions"], clean["directions"], atol=1e-6)


def holed(array, *index):
    array = array.copy()
    array[index] = np.nan
    return array


def truncated():
    path = Path(npz())
    path.write_bytes(path.read_bytes()[:-100])
    return path


THOUSANDS = text([[row[0], f"1,{100 + i}"] for i, row in enumerate(ROWS)], HEADER[:2], ";")
WALKS = [[str(i // 16), str(10 * (i // 16 % 2) + i % 3)] for i in range(96)]
BAD = {
    "episode 2, step 5: obs_1 is NaN": lambda: npz(holed(OBSERVATIONS, 2, 5, 1)),
    "episode 3, step 0: action_0 is NaN": lambda: npz(actions=holed(ACTIONS, 3, 0)),
    "beyond the limit": lambda: npz(OBSERVATIONS * 1e200),
    "must be 6 × 15 × m": lambda: npz(actions=ACTIONS[:, 1:]),
    "nothing says where an episode ends": lambda: npz(OBSERVATIONS[0], None),
    "too few rows: there are 15": lambda: npz(OBSERVATIONS[:1], ACTIONS[:1]),
    "no episode has two steps": lambda: npz(OBSERVATIONS[:, :1], None),
    "every observed value is constant": lambda: npz(0 * OBSERVATIONS + 0.1),
    "observations are constant": lambda: npz(np.full((6, 16, 8, 8), 0.1)),
    "pickled objects": lambda: npz(OBSERVATIONS.astype(object)),
    "1,048,576 are supported": lambda: npz(np.empty((0, 2, 1024, 1024, 3)), None),
    "truncated": truncated,
    "episode 1: mismatched lengths": lambda: write_hdf5(lengths=[16, 17, 16, 16, 16, 16]),
    "Give --observation": lambda: write_hdf5("joints"),
    "episode 0: mismatched": lambda: write_minari(
        box(3), box(1), [(OBSERVATIONS[0, 1:], ACTIONS[0])]
    ),
    r"line 22 \(episode 1\): obs_2 is empty": lambda: csv(edited(20, 2, "")),
    r"line 22 \(episode 1\): action_0 is empty": lambda: csv(edited(20, 4, "nan")),
    "line 22: obs_1 is '5%'": lambda: csv(edited(20, 1, "5%")),
    "line 22: the episode is empty": lambda: csv(edited(20, 0, "")),
    "line 22: mismatched lengths": lambda: csv(edited(20, 1, "1,5")),
    "line 22: a quote": lambda: csv(edited(20, 1, '"1')),
    "but line 22: obs_1 is '1,234'": lambda: csv(edited(20, 1, '"1,234"')),
    "decimals or thousands": lambda: csv(THOUSANDS),
    "line 98: .* header is repeated": lambda: csv(text() * 2),
    "line 98 .* also on line 2 ": lambda: csv(with_steps([*range(96), 0])),
    "two columns": lambda: csv(text().replace("obs_2", "OBS_1")),
    "give --episode lap": lambda: csv(text(WALKS, ["lap", "obs_0"])),
    "UTF-8": lambda: csv(text().encode("utf-16")),
    "none below the header": lambda: csv(text([])),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_data_gets_its_cause_and_place(cause, run):
    with pytest.raises(ValueError, match=cause):
        run(BAD[cause]())


@pytest.mark.parametrize("k", ["0", "4"])
def test_a_bad_k_exits_with_2_and_prints_nothing(k, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["spectrum", npz(), "--k", k, "--json"])
    out, err = capsys.readouterr()
    assert out == ""
    assert "k must be" in err


def test_vectors_need_neither_torch_nor_matplotlib():
    code = (
        f"import sys, wm_bench.cli; wm_bench.cli.main(['spectrum', '{npz()}', '--k', '1']); "
        "print({'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_a_log_may_follow_the_flag_that_names_its_columns(clean, capsys):
    main(["spectrum", "--observation", "joints", write_hdf5("joints"), "--k", "1", "--json"])
    assert_same(json.loads(capsys.readouterr().out), clean)


def test_thousands_of_columns_do_not_inflate_the_modes():
    values = np.random.default_rng(1).standard_normal((60, 61, 1500), np.float32)
    persistence = np.r_[0.9, [0.6] * 1499]
    for t in range(60):
        values[:, t + 1] = (
            persistence * values[:, t] + (1 - persistence**2) ** 0.5 * values[:, t + 1]
        )
    values[..., 0] *= 10
    modes = Findings(FlatLog(datasets.read(npz(values, None))), 48).spectrum
    np.testing.assert_allclose(modes.variance, [100] + [1] * 47, rtol=0.1)
    np.testing.assert_allclose(modes.persistence, persistence[:48], atol=0.03)


def test_a_slow_corner_of_someones_frames_is_not_called_a_patch(run):
    frames = np.random.default_rng(0).random((30, 16, 12, 12)) / 20
    frames[..., :2, :2] += np.random.default_rng(1).random((30, 1, 1, 1))
    found = run(npz(frames, None), components=2)
    assert found["places"][found["most_predictable"]] == "small region in the top-left corner"


def test_a_column_that_is_anothers_next_value_gets_a_warning(run):
    path = npz(np.dstack([OBSERVATIONS[:, :-1], OBSERVATIONS[:, 1:, 1:2]]), ACTIONS[:, :-1])
    assert "obs_3 is obs_1 one step later" in run(path)["stderr"]


@pytest.mark.parametrize(
    "command", ["spectrum log.csv --k 2 --json", "train log.csv --out a.st --episode lap"]
)
def test_the_advice_on_columns_is_the_users_own_command(command, capsys, monkeypatch):
    csv(text(header=["lap", "angle", "speed", "load", "torque"]))
    monkeypatch.setattr(sys, "argv", ["wm-bench", *command.split()])
    with pytest.raises(SystemExit, match="2"):
        main()
    advice = capsys.readouterr().err.partition("belong in: ")[2]
    assert advice.startswith(f"wm-bench {command} --observation angle speed load --action torque")
    assert advice.count("--episode lap") == 1
