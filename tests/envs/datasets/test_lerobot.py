"""Row r has the state (r, −r), the action r + 0.5, the reward 10 r and a frame of r."""

import io
import json
import shutil
import sys
from itertools import pairwise

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from wm_envs.datasets.choice import Choice
from wm_envs.datasets.lerobot import LeRobot
from wm_envs.datasets.storage import parquet

FPS, LENGTHS = 10, (7, 31, 12, 9)
STATE, CAMERA = "observation.state", "observation.images.top"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
CODECS = {
    # Frames stored out of order, in open groups, are the hard case for seeking.
    "h264": ("libx264", {"x264-params": "keyint=8:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}),
    "av1": ("libsvtav1", {"g": "2", "preset": "12", "svtav1-params": "lp=1"}),
}
PATHS = {
    "v2": {
        "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/{episode_index:06d}.mp4",
    },
    "v3": {
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    },
}


def draw(row):
    """Its bits as red bars, which survive compression."""
    frame = np.zeros((64, 80, 3), np.uint8)
    frame[..., 0] = 255 * np.repeat(row >> np.arange(10) & 1, 8)
    return frame


def shown(frames):
    return ((frames[:, 32, 4::8, 0] > 128) @ (1 << np.arange(10))).tolist()


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def encode(path, rows, codec="h264", rate=FPS):
    with av.open(str(made(path)), "w", options={"movflags": "faststart"}) as file:
        stream = file.add_stream(CODECS[codec][0], rate, CODECS[codec][1])
        stream.height, stream.width = draw(0).shape[:2]
        for row in rows:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(draw(row), format="rgb24")))
        file.mux(stream.encode())


def image(folder, row, camera):
    file = io.BytesIO()
    Image.fromarray(draw(row)).save(file, "PNG")
    if camera == "embedded":
        return {"bytes": file.getvalue(), "path": "elsewhere.png"}
    made(folder / f"images/{row}.png").write_bytes(file.getvalue())
    return {"bytes": None, "path": f"images/{row}.png"}


def episodes(lengths=LENGTHS):
    return [range(*ends) for ends in pairwise(np.cumsum([0, *lengths]).tolist())]


def write(folder, version="v3.0", camera=None, lengths=LENGTHS, names=None):
    """In v3, a parquet file holds two episodes and a video three, so that they are out of step."""
    paths, is_v3 = PATHS[version[:2]], version == "v3.0"
    tables, videos, listed = {}, {}, []
    for index, rows in enumerate(episodes(lengths)):
        keys = {"episode_index": index, "episode_chunk": index // 3, "chunk_index": 0}
        table = {
            STATE: pa.array([[row, -row] for row in rows], pa.list_(pa.float32(), 2)),
            "action": pa.array([[row + 0.5] for row in rows], pa.list_(pa.float32())),
            "next.reward": 10.0 * np.array(rows),
            "timestamp": np.arange(len(rows), dtype=np.float32) / FPS,
            "frame_index": np.arange(len(rows)),
            "episode_index": np.full(len(rows), index),
            "task": ["push"] * len(rows),
        }
        if camera in ("embedded", "referenced"):
            table[CAMERA] = [image(folder, row, camera) for row in rows]
        data = paths["data_path"].format(file_index=index // 2, **keys)
        tables.setdefault(data, []).append(pa.table(table))
        clip = paths["video_path"].format(file_index=index // 3, video_key=CAMERA, **keys)
        before = len(videos.setdefault(clip, []))
        videos[clip] += rows
        listed.append({"episode_index": index, "length": len(rows), "tasks": ["push"]})
        if is_v3:
            listed[-1] |= {"data/chunk_index": 0, "data/file_index": index // 2}
            own = {"chunk_index": 0, "file_index": index // 3, "from_timestamp": before / FPS}
            listed[-1] |= {f"videos/{CAMERA}/{key}": value for key, value in own.items()}
    for name, parts in tables.items():
        pq.write_table(pa.concat_tables(parts), made(folder / name))
    features = {
        STATE: {"dtype": "float32", "shape": [2], "names": names},
        "action": {"dtype": "float32", "shape": [1], "names": None},
    }
    if camera:
        features[CAMERA] = {"dtype": "video" if camera in CODECS else "image", "shape": [3, 80, 64]}
    for name, rows in videos.items() if camera in CODECS else ():
        encode(folder / name, rows, camera)
    info = {"codebase_version": version, "fps": FPS, "features": features, "chunks_size": 3}
    info |= {"total_episodes": len(lengths), **paths}
    made(folder / "meta/info.json").write_text(json.dumps(info))
    if is_v3:
        listing = made(folder / "meta/episodes/chunk-000/file-000.parquet")
        pq.write_table(pa.Table.from_pylist(listed), listing)
    else:
        (folder / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, listed)))
    return folder


def files(folder, pattern):
    return sorted(folder.glob(pattern))


def edit(path, change):
    pq.write_table(change(pq.read_table(path)), path)


def edit_info(folder, **changes):
    path = folder / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def relist(folder, key, values):
    """In v3, a column of the list of episodes."""
    (path,) = files(folder, "meta/episodes/*/*")
    pq.write_table(pa.table(pq.read_table(path).to_pydict() | {key: values}), path)


def set_clips(folder, starts, stops):
    """In frames."""
    relist(folder, f"videos/{CAMERA}/from_timestamp", np.divide(starts, FPS))
    relist(folder, f"videos/{CAMERA}/to_timestamp", np.divide(stops, FPS))


def scale_timestamps(path, factor):
    edit(path, lambda table: table.set_column(3, "timestamp", [factor * table[3].to_numpy()]))


def whole(log, column):
    return [log.rows(column, number, 0, length + 1) for number, length in enumerate(log.lengths)]


def rows_read(log):
    return [states[:, 0].tolist() for states in whole(log, STATE)]


def matched(folder):
    """Each episode's rows, which must have their own frames."""
    log = LeRobot(folder, Choice())
    assert [*map(shown, whole(log, CAMERA))] == rows_read(log)
    return rows_read(log)


def every(lengths=LENGTHS):
    return [*map(list, episodes(lengths))]


@pytest.mark.parametrize(
    ("version", "camera"),
    [
        ("v2.0", "h264"),
        ("v2.1", "av1"),
        ("v2.1", "embedded"),
        ("v2.1", "referenced"),
        ("v3.0", "h264"),
        ("v3.0", "av1"),
        ("v3.0", "embedded"),
    ],
)
def test_frames_states_actions_and_rewards_line_up_in_any_order(tmp_path, version, camera):
    log = LeRobot(write(tmp_path, version, camera), Choice())
    assert log.title == f"LeRobot {version}"
    assert (log.observations, log.states, log.actions) == ([CAMERA], [STATE], ["action"])
    assert (log.unreadable, log.notes) == (["task"], [])
    assert log.columns[CAMERA].shape == (64, 80, 3)
    assert log.lengths.tolist() == [length - 1 for length in LENGTHS]
    for number in (2, 0, 3, 1):
        own = episodes()[number]
        for first in reversed(range(len(own) - 1)):
            rows = np.array(own[first : first + 3])
            stop = first + len(rows)
            assert shown(log.rows(CAMERA, number, first, stop)) == rows.tolist()
            assert log.rows(STATE, number, first, stop).tolist() == np.c_[rows, -rows].tolist()
            assert (log.moves("action", number, first, stop - 1)[:, 0] == rows[:-1] + 0.5).all()
            assert (log.moves(log.reward, number, first, stop - 1) == 10 * rows[:-1]).all()


def test_a_video_read_in_parts_is_decoded_once_and_a_leap_seeks(tmp_path, monkeypatch):
    write(tmp_path, camera="h264", lengths=(40, 40, 40))
    seeks, opened = [], av.open

    class Watched:
        def __init__(self, path):
            self.file = opened(path)

        def __getattr__(self, name):
            return getattr(self.file, name)

        def seek(self, offset, stream=None):
            seeks.append(stream and offset * stream.time_base)
            self.file.seek(offset, stream=stream)

    monkeypatch.setattr(av, "open", Watched)
    log = LeRobot(tmp_path, Choice())
    seeks.clear()
    for number in range(3):
        for first in range(0, 39, 3):
            log.rows(CAMERA, number, first, first + 4)
    assert seeks == []
    assert shown(log.rows(CAMERA, 0, 0, 1)) + shown(log.rows(CAMERA, 2, 0, 1)) == [0, 80]
    assert seeks == [0, 8]


def test_a_video_is_closed_once_the_next_is_read(tmp_path, monkeypatch):
    files, opened = [], av.open
    write(tmp_path, version="v2.1", camera="h264")
    monkeypatch.setattr(av, "open", lambda path: files.append(opened(path)) or files[-1])
    log = LeRobot(tmp_path, Choice())
    for number in range(len(LENGTHS)):
        log.rows(CAMERA, number, 0, 1)
    assert len(files) >= len(LENGTHS)
    assert [file for file in files if len(file.streams)] == files[-1:]


def test_a_parquet_file_is_decoded_once_for_all_its_episodes(tmp_path, monkeypatch):
    log = LeRobot(write(tmp_path), Choice())
    monkeypatch.setattr(parquet, "BATCH_BYTES", 32)
    monkeypatch.setattr(parquet, "KEPT_BYTES", 0)
    starts, batches = [], pq.ParquetFile.iter_batches
    monkeypatch.setattr(
        pq.ParquetFile, "iter_batches", lambda *a, **k: starts.append(1) or batches(*a, **k)
    )
    for number, rows in enumerate(episodes()):
        for first in range(0, len(rows) - 1, 2):
            part = rows[first : first + 3]
            assert log.rows(STATE, number, first, first + len(part))[:, 0].tolist() == list(part)
    assert len(starts) == 2


@pytest.mark.parametrize(
    ("names", "read"),
    [
        (["x", "y"], ["x", "y"]),
        ([["x", "y"]], ["x", "y"]),
        ({"motors": ["x", "y"]}, ["x", "y"]),
        ({"y": 1, "x": 0}, ["x", "y"]),
        (["state"], None),
        (None, None),
    ],
)
def test_values_keep_their_names(tmp_path, names, read):
    assert LeRobot(write(tmp_path, names=names), Choice()).columns[STATE].names == read


def test_openpi_names_are_found_and_parts_of_a_state_are_not_read_twice(tmp_path):
    for path in files(write(tmp_path), "data/*/*"):
        edit(
            path, lambda table: table.rename_columns(["state", "actions", *table.column_names[2:]])
        )
        edit(path, lambda table: table.append_column("state.x", table["timestamp"]))
    log = LeRobot(tmp_path, Choice())
    assert (log.observations, log.actions) == (["state"], ["actions"])


def test_states_need_no_av_and_frames_name_it(tmp_path, monkeypatch):
    write(tmp_path, camera="h264")
    monkeypatch.setitem(sys.modules, "av", None)
    assert rows_read(LeRobot(tmp_path, Choice.of(observation=STATE))) == [
        list(rows) for rows in episodes()
    ]
    with pytest.raises(ModuleNotFoundError, match="needs av, from the extra 'data'"):
        LeRobot(tmp_path, Choice())


@pytest.mark.parametrize(
    ("version", "pattern", "kept"),
    [
        ("v2.1", "data/*/*", [1, 2, 3]),
        ("v2.1", "videos/*/*/*", [1, 2, 3]),
        ("v3.0", "data/*/*", [2, 3]),
        ("v3.0", "videos/*/*/*", [3]),
    ],
)
def test_a_partial_download_gives_the_episodes_that_are_here(tmp_path, version, pattern, kept):
    gone = files(write(tmp_path, version, "h264"), pattern)[0]
    gone.unlink()
    log = LeRobot(tmp_path, Choice())
    expected = [list(episodes()[index]) for index in kept]
    assert [*map(shown, whole(log, CAMERA))] == rows_read(log) == expected
    assert log.notes[0].startswith(f"left out {4 - len(kept)} of 4 episodes")
    assert log.notes[0].endswith(f"{gone.name} is missing")
    assert log.place(0, 2) == f"episode {kept[0]}, frame 2"


def test_without_its_videos_a_dataset_gives_its_states_and_says_so(tmp_path):
    shutil.rmtree(write(tmp_path, camera="h264") / "videos")
    log = LeRobot(tmp_path, Choice())
    assert (log.observations, len(log.lengths)) == ([STATE], 4)
    assert "no video is here" in log.notes[0]
    with pytest.raises(ValueError, match=r"no video of .*file-000\.mp4 is missing"):
        LeRobot(tmp_path, Choice.of(observation=CAMERA))


@pytest.mark.parametrize(
    "pattern", ["data/*/*", "videos/*/*/*", "meta/episodes/*/*", "meta/*.json"]
)
@pytest.mark.parametrize("harm", ["Git LFS pointer", "truncated"])
def test_pointers_and_cut_files_are_named(tmp_path, pattern, harm):
    for path in files(write(tmp_path, camera="h264"), pattern):
        content = path.read_bytes()
        path.write_bytes(
            content[: len(content) * 3 // 4] if harm == "truncated" else POINTER.encode()
        )
    with pytest.raises(ValueError, match=rf"\.(parquet|mp4|json) .*{harm}"):
        whole(LeRobot(tmp_path, Choice.of(observation=CAMERA)), CAMERA)


def test_gr00ts_flat_chunks_are_found(tmp_path):
    edit_info(write(tmp_path, "v2.0", "h264", LENGTHS[:3]), chunks_size=1)
    assert matched(tmp_path) == every()[:3]


def test_a_v2_path_may_call_its_chunk_as_v3_does(tmp_path):
    paths = {key: own.replace("episode_chunk", "chunk_index") for key, own in PATHS["v2"].items()}
    edit_info(write(tmp_path, "v2.1", "h264"), **paths)
    assert matched(tmp_path) == every()


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_with_a_frame_for_each_row_the_clock_may_drift(tmp_path, version):
    for path in files(write(tmp_path, version, "h264"), "data/*/*"):
        scale_timestamps(path, 1.2)
    assert matched(tmp_path) == every()


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize("spare", [-2, -1, 1, 2])
def test_an_episodes_own_video_may_be_one_frame_off_and_no_more(tmp_path, version, spare):
    last = episodes()[3]
    path = files(write(tmp_path, version, "h264"), "videos/*/*/*")[-1]
    encode(path, range(last.start, last.stop + spare))
    if abs(spare) == 1:
        assert matched(tmp_path) == [*every()[:3], list(last[: len(last) + spare])]
        assert len(LeRobot(tmp_path, Choice()).notes) == (spare < 0)
    else:
        with pytest.raises(ValueError, match=f"has {9 + spare} frames .* episode 3, .* 9 rows"):
            LeRobot(tmp_path, Choice())


@pytest.mark.parametrize("stops", [None, [7, 38, 50, 9], [6, 37, 49, 8]])
@pytest.mark.parametrize("spare", [-1, 1, 5])
def test_a_shared_video_with_frames_too_many_or_few_is_refused(tmp_path, stops, spare):
    path = files(write(tmp_path, camera="h264"), "videos/*/*/*")[0]
    if stops:
        set_clips(tmp_path, [0, 7, 38, 0], stops)
        assert matched(tmp_path) == every()
    encode(path, [*range(7 + spare), *range(7, 50)])
    with pytest.raises(ValueError, match=rf"has {50 + spare} frames, .* for 50: .*--observation"):
        LeRobot(tmp_path, Choice())
    assert rows_read(LeRobot(tmp_path, Choice.of(observation=STATE))) == every()


@pytest.mark.parametrize("spare", [-1, 1, 3])
def test_clips_that_the_list_measures_may_each_be_one_frame_off(tmp_path, spare):
    path = files(write(tmp_path, camera="h264"), "videos/*/*/*")[0]
    encode(path, [*range(7 + spare), *range(7, 50 + spare)])
    set_clips(tmp_path, [0, 7 + spare, 38 + spare, 0], [7 + spare, 38 + spare, 50 + 2 * spare, 9])
    if spare == 3:
        with pytest.raises(ValueError, match=r"has 10 frames .* episode 0"):
            LeRobot(tmp_path, Choice())
    else:
        first, second, third, fourth = every()
        assert matched(tmp_path) == [first[: 7 + spare], second, third[: 12 + spare], fourth]


def test_the_frames_of_a_deleted_episode_are_passed_over(tmp_path):
    set_clips(write(tmp_path, camera="h264"), [0, 7, 38, 0], [7, 38, 50, 9])
    edit(files(tmp_path, "meta/episodes/*/*")[0], lambda table: table.take([0, 2, 3]))
    assert matched(tmp_path) == [every()[index] for index in (0, 2, 3)]


def test_an_episode_listed_under_anothers_video_is_refused(tmp_path):
    relist(write(tmp_path, camera="h264"), f"videos/{CAMERA}/file_index", [0, 0, 0, 0])
    with pytest.raises(ValueError, match=r"has 0 frames .* episode 0"):
        LeRobot(tmp_path, Choice())


@pytest.mark.parametrize("kept", [slice(0, 20), slice(4, None)])
def test_an_episode_whose_rows_were_trimmed_keeps_its_frames(tmp_path, kept):
    edit(files(write(tmp_path, "v2.1", "h264"), "data/*/*")[1], lambda table: table[kept])
    assert matched(tmp_path)[1] == every()[1][kept]


def test_a_video_may_have_several_frames_for_each_row(tmp_path):
    (path,) = files(write(tmp_path, "v2.1", "h264", [7]), "videos/*/*/*")
    encode(path, np.arange(7).repeat(3), rate=3 * FPS)
    assert matched(tmp_path) == every([7])


@pytest.mark.parametrize(("factor", "cause"), [(0, "do not rise"), (1.2, "does not go with")])
def test_a_frame_short_the_timestamps_must_say_which(tmp_path, factor, cause):
    scale_timestamps(*files(write(tmp_path, "v2.1", "h264", [20]), "data/*/*"), factor)
    encode(*files(tmp_path, "videos/*/*/*"), range(19))
    with pytest.raises(ValueError, match=cause):
        LeRobot(tmp_path, Choice())


def test_a_codec_that_pyav_lacks_is_named(tmp_path):
    (path,) = files(write(tmp_path, "v2.1", "h264", [7]), "videos/*/*/*")
    head, mark, rest = path.read_bytes().partition(b"stsd")
    path.write_bytes(head + mark + rest.replace(b"avc1", b"evc1").replace(b"avcC", b"free"))
    with pytest.raises(ValueError, match=r"codec evc1, which .* PyAV cannot decode"):
        LeRobot(tmp_path, Choice())


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_dropped_rows_cut_an_episode_and_keep_their_frames(tmp_path, version):
    path = files(write(tmp_path, version, "h264"), "data/*/*")[0]
    edit(path, lambda table: pa.concat_tables([table[:3], table[5:]]))
    log = LeRobot(tmp_path, Choice())
    expected = [[0, 1, 2], [5, 6], *map(list, episodes()[1:])]
    assert [*map(shown, whole(log, CAMERA))] == rows_read(log) == expected
    assert "frame_index skips" in log.notes[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: pa.concat_tables([table, table[:4]]), "repeated or out of order"),
        (lambda table: table[: LENGTHS[0]], "no rows of episode 1"),
    ],
)
def test_rows_that_disagree_with_the_list_of_episodes_are_refused(tmp_path, change, cause):
    edit(files(write(tmp_path), "data/*/*")[0], change)
    with pytest.raises(ValueError, match=cause):
        LeRobot(tmp_path, Choice())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"codebase_version": "v1.6"}, r"v1\.6, .* convert it"),
        ({"codebase_version": "v4.0"}, r"v4\.0, and this release reads v2\.0, v2\.1, v3\.0$"),
        ({"data_path": "{shard}.parquet"}, "meta.*shard"),
    ],
)
def test_an_info_that_cannot_be_followed_is_refused(tmp_path, change, cause):
    edit_info(write(tmp_path), **change)
    with pytest.raises(ValueError, match=cause):
        LeRobot(tmp_path, Choice())


def test_a_lone_parquet_file_gives_its_numbers_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 64)
    monkeypatch.setattr(parquet, "KEPT_BYTES", 512)
    rows = np.arange(100)
    arrays = {"a.b": rows, "a": rows % 3 == 0, "grid": np.arange(600.0).reshape(100, 2, 3)}
    arrays["gaps"] = np.where(rows % 7 == 0, np.nan, rows)
    arrays["pair"] = np.c_[arrays["gaps"], arrays["gaps"]]
    table = {name: values.tolist() for name, values in arrays.items()}
    table["gaps"] = [row if row % 7 else None for row in range(100)]
    table["pair"] = [[row, 1.0 * row] if row % 7 else None for row in range(100)]
    table |= {"text": ["x"] * 100, "ragged": [[0] * (1 + row % 2) for row in rows]}
    pq.write_table(pa.table(table), tmp_path / "log.parquet", row_group_size=30)
    columns = parquet.Parquet(tmp_path / "log.parquet").columns()
    assert list(columns) == list(arrays)
    for name, values in arrays.items():
        assert columns[name].shape == values.shape
        for part in (slice(80, 200), slice(0, 1), slice(5, 5), rows[3::11], slice(25, 65)):
            np.testing.assert_array_equal(columns[name][part], values[part], strict=True)


def test_a_list_of_another_length_is_refused(tmp_path):
    lists = [[1.0, 2.0]] * 20 + [[1.0], [1.0, 2.0, 3.0]]
    pq.write_table(pa.table({"state": lists}), tmp_path / "log.parquet")
    with pytest.raises(ValueError, match="'state' has a row that does not hold 2 values"):
        parquet.Parquet(tmp_path / "log.parquet").columns()["state"][:]


def test_a_large_row_group_is_not_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "KEPT_BYTES", 2**20)
    values = np.random.default_rng(0).random(2_000_000)
    pq.write_table(pa.table({"x": values}), tmp_path / "log.parquet", row_group_size=len(values))
    before, column = (
        pa.total_allocated_bytes(),
        parquet.Parquet(tmp_path / "log.parquet").columns()["x"],
    )
    assert column[-2:].tolist() == values[-2:].tolist()
    assert pa.total_allocated_bytes() - before < values.nbytes / 3


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_a_list_of_episodes_that_is_cut_short_gives_those_that_it_has(tmp_path, version):
    write(tmp_path, version)
    if version == "v3.0":
        edit(files(tmp_path, "meta/episodes/*/*")[0], lambda table: table.take([0, 1, 1]))
    else:
        listing = tmp_path / "meta/episodes.jsonl"
        listing.write_text("\n".join(listing.read_text().splitlines()[:2]))
    log = LeRobot(tmp_path, Choice())
    assert rows_read(log) == [*map(list, episodes()[:2])]
    assert log.notes == ["meta/ lists 2 episodes, of 4 that info.json counts"]


def test_an_episode_listed_in_two_places_is_refused(tmp_path):
    relist(write(tmp_path), "episode_index", [0, 1, 1, 3])
    with pytest.raises(ValueError, match="lists episode 1 in two places"):
        LeRobot(tmp_path, Choice())


def test_an_episode_listed_under_the_wrong_file_is_found_if_only_one_holds_it(tmp_path):
    relist(write(tmp_path, camera="h264"), "data/file_index", [0, 1, 0, 7])
    first, _ = files(tmp_path, "data/*/*")
    first.with_name("file-008.parquet").write_bytes(b"PAR1")
    assert matched(tmp_path) == every()
    shutil.copy(first, first.with_name("file-009.parquet"))
    with pytest.raises(ValueError, match=r"not hold episode 1, and both .*000.* and .*009"):
        LeRobot(tmp_path, Choice())


def test_a_copy_of_another_episode_is_left_out_and_swapped_files_find_their_videos(tmp_path):
    paths = files(write(tmp_path, "v2.1", "h264"), "data/*/*")
    first = paths[0].read_bytes()
    shutil.copy(paths[1], paths[0])
    assert matched(tmp_path) == every()[1:]
    assert f"{paths[0].name} is a copy of {paths[1].name}" in LeRobot(tmp_path, Choice()).notes[0]
    paths[1].write_bytes(first)
    assert matched(tmp_path) == every()


@pytest.mark.parametrize("held", [[0, 1, 0, 1], [0, 2, 3, 4], [1, 0, 2, 3]])
def test_renamed_files_keep_their_videos_unless_they_may_be_swapped(tmp_path, held):
    """As a merge leaves them, or a deletion, or a swap. Their lengths tell nothing."""
    paths = files(write(tmp_path, "v2.1", "h264", [5] * 4), "data/*/*")
    for path, index in zip(paths, held, strict=True):
        edit(path, lambda table, index=index: table.set_column(5, "episode_index", [[index] * 5]))
    assert rows_read(LeRobot(tmp_path, Choice.of(observation=STATE))) == every([5] * 4)
    if held[0]:
        with pytest.raises(ValueError, match="holds episode 1, and either's video"):
            LeRobot(tmp_path, Choice())
    else:
        assert matched(tmp_path) == every([5] * 4)
        paths[2].unlink()
        paths[0].unlink()
        assert matched(tmp_path) == every([5] * 4)[1::2]


def test_an_episodes_last_row_gives_its_action(tmp_path):
    assert LeRobot(write(tmp_path), Choice()).rows("action", 0, 6, 7).tolist() == [[6.5]]
