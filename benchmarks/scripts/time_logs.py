"""Times `wm-bench spectrum` on a made-up log in each layout, and on one ten times as long.

python benchmarks/scripts/time_logs.py [LAYOUT ...] > benchmarks/results/logs.csv

Vectors have 16 values and frames 64 × 64 pixels. The CPU seconds include the start of Python.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import av
import h5py
import numpy as np
import pandas as pd
import zarr
from gymnasium.spaces import Box
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

ROWS, WIDTH, SIDE, FPS = 1_000, 16, 64, 25
"""ROWS are those of an episode."""
# A child's ru_maxrss starts from its parent's, so the command reports its own peak. Linux only.
COMMAND = """
import wm_bench.cli
wm_bench.cli.main()
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def simulate(episodes: int) -> tuple[np.ndarray, np.ndarray]:
    """States and actions, (episodes, ROWS, ·)."""
    generator = np.random.default_rng(0)
    actions = generator.standard_normal((episodes, ROWS, 4), np.float32)
    states = generator.standard_normal((episodes, ROWS, WIDTH), np.float32)
    states[:, 1:, :4] += actions[:, :-1]
    for step in range(1, ROWS):
        states[:, step] += np.linspace(0.95, 0.2, WIDTH) * states[:, step - 1]
    return states, actions


def draw(states: np.ndarray) -> np.ndarray:
    """Each value is the grey of a square."""
    greys = (128 + 8 * states).clip(0, 255).astype(np.uint8).reshape(-1, 4, 4, 1)
    return greys.repeat(SIDE // 4, 1).repeat(SIDE // 4, 2).repeat(3, 3)


def flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])


def steps(states: np.ndarray) -> np.ndarray:
    return np.tile(np.arange(ROWS), len(states))


def made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def lerobot(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    is_v3, index = "v3" in layout, np.arange(len(states))
    table = {"observation.state": list(flat(states)), "action": list(flat(actions))}
    table |= {"timestamp": steps(states) / FPS, "frame_index": steps(states)}
    rows = pd.DataFrame(table).assign(episode_index=index.repeat(ROWS))
    listed = pd.DataFrame({"episode_index": index, "length": ROWS})
    info = {"codebase_version": layout.split("-")[1], "fps": FPS, "chunks_size": 1_000}
    info |= {"data_path": "data.parquet" if is_v3 else "{episode_index}.parquet", "features": {}}
    if "frames" in layout:
        info["features"] = {"camera": {"dtype": "video", "shape": [SIDE, SIDE, 3]}}
        info["video_path"] = "camera.mp4"
        listed["videos/camera/from_timestamp"] = index * ROWS / FPS
        with av.open(made(path / "camera.mp4"), "w") as file:
            stream = file.add_stream("libx264", FPS, {"preset": "ultrafast"})
            stream.height = stream.width = SIDE
            for frame in (frame for episode in states for frame in draw(episode)):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
            file.mux(stream.encode())
    made(path / "meta/info.json").write_text(json.dumps(info))
    if is_v3:
        for name in ("data", "videos/camera"):
            listed[[f"{name}/chunk_index", f"{name}/file_index"]] = 0
        listed.to_parquet(made(path / "meta/episodes/chunk-000/file-000.parquet"))
        rows.to_parquet(path / "data.parquet")
    else:
        listed.to_json(path / "meta/episodes.jsonl", orient="records", lines=True)
        for number, episode in rows.groupby("episode_index"):
            episode.to_parquet(path / f"{number}.parquet", index=False)


def replay_buffer(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group["meta/episode_ends"] = ROWS * np.arange(1, len(states) + 1)
    observed = {"img": draw(states)} if "frames" in layout else {"state": flat(states)}
    for name, values in {**observed, "action": flat(actions)}.items():
        chunks = (160 if name == "img" else 16_000, *values.shape[1:])
        group.create_array(f"data/{name}", data=values, chunks=chunks)


def hdf5(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    with h5py.File(path, "w") as file:
        if layout == "d4rl":
            file.update(observations=flat(states), actions=flat(actions))
            file["timeouts"] = steps(states) == ROWS - 1
        for number in range(len(states)) if layout == "robomimic" else ():
            file[f"data/demo_{number}/obs/state"] = states[number]
            file[f"data/demo_{number}/actions"] = actions[number]


def npz(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    arrays = {"actions": flat(actions), "episode_starts": steps(states) == 0}
    if layout == "imitation":
        arrays = {"acts": flat(actions[:, :-1]), "indices": (ROWS - 1) * np.arange(1, len(states))}
    with path.open("wb") as file:
        np.savez_compressed(file, obs=flat(states), **arrays)


def dreamer(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    size = ROWS if layout == "dreamer-v2" else 1_024
    if layout == "dreamer-v2":
        actions = np.pad(actions[:, :-1], [(0, 0), (1, 0), (0, 0)])
    arrays = {"vector": flat(states), "action": flat(actions)}
    arrays |= {"is_first": steps(states) == 0, "is_last": steps(states) == ROWS - 1}
    for number, first in enumerate(range(0, len(states) * ROWS, size)):
        part = {name: values[first : first + size] for name, values in arrays.items()}
        ids = f"{number}" if layout == "dreamer-v2" else f"{number}-{number + 1}"
        np.savez_compressed(made(path / f"0-{ids}-{len(part['action'])}.npz"), **part)


def minari(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    spaces = [Box(-np.inf, np.inf, values.shape[2:]) for values in (states, actions)]
    storage = MinariStorage.new(made(path / "data"), *spaces, data_format=layout.split("-")[1])
    storage.update_metadata({"dataset_id": "log-v0", "minari_version": version("minari")})
    none = np.zeros(ROWS - 1, bool)
    flags = {"rewards": 1.0 * none, "terminations": none, "truncations": none}
    pairs = zip(states, actions[:, :-1], strict=True)
    storage.update_episodes(EpisodeBuffer(observations=x, actions=u, **flags) for x, u in pairs)


def table(path: Path, states: np.ndarray, actions: np.ndarray, layout: str) -> None:
    parts = {"obs_": flat(states), "action_": flat(actions)}
    rows = pd.concat([pd.DataFrame(own).add_prefix(name) for name, own in parts.items()], axis=1)
    if layout == "parquet":
        rows = pd.DataFrame({"obs": list(flat(states)), "action": list(flat(actions))})
    rows["episode"] = np.arange(len(states)).repeat(ROWS)
    (rows.to_csv if layout == "csv" else rows.to_parquet)(path, index=False)


WRITERS = {
    **dict.fromkeys(["lerobot-v2.1", "lerobot-v3.0", "lerobot-v3.0-frames"], lerobot),
    **dict.fromkeys(["zarr", "zarr-frames"], replay_buffer),
    **dict.fromkeys(["robomimic", "d4rl"], hdf5),
    **dict.fromkeys(["stable-baselines", "imitation"], npz),
    **dict.fromkeys(["dreamer-v2", "dreamer-v3"], dreamer),
    **dict.fromkeys(["minari-hdf5", "minari-arrow"], minari),
    **dict.fromkeys(["csv", "parquet"], table),
}


def measure(layout: str, episodes: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "log")
        WRITERS[layout](path, *simulate(episodes), layout)
        command, before = [sys.executable, "-c", COMMAND, "spectrum", path, "--k", "2"], os.times()
        run = subprocess.run(command, capture_output=True, text=True, check=False, cwd=scratch)
    seconds, transitions = sum(os.times()[2:4]) - sum(before[2:4]), episodes * (ROWS - 1)
    if run.returncode or f"{episodes:,} episodes, {transitions:,} " not in run.stdout + run.stderr:
        sys.exit(f"{layout} was not read as it was written:\n{run.stdout}{run.stderr}")
    return f"{layout},{transitions},{seconds:.1f},{int(run.stdout.split()[-1]) / 1024:.0f}"


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    print("layout,transitions,cpu_seconds,peak_mib")
    for name in sys.argv[1:] or WRITERS:
        for count in (10, 100) if "frames" in name else (100, 1_000):
            print(measure(name, count), flush=True)
