"""A user's pictures or video, behind the task."""

import pickle
import shutil

import av
import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import wm_envs  # noqa: F401
from wm_envs.nuisance import pictures

RED, BLUE = (200, 0, 0), (0, 0, 200)


def make(path, name="floor"):
    """At this strength the picture is all of the floor."""
    return gym.make("NuisanceReacher-v0", size=36, nuisance=name, pictures=path, strength=2)


def corner(frame):
    return tuple(frame[2, 2].tolist())


def test_a_folder_gives_its_pictures_and_skips_what_lies_beside_them(tmp_path):
    (tmp_path / "more").mkdir()
    Image.new("RGB", (50, 30), RED).save(tmp_path / "A.PNG")
    Image.new("RGB", (9, 70), BLUE).convert("P", palette=Image.Palette.ADAPTIVE).save(
        tmp_path / "more" / "b.gif"
    )
    for name in ("._A.PNG", ".DS_Store", "notes.txt", "paper.pdf", "data.h5"):
        (tmp_path / name).write_bytes(b"no picture")
    env = make(tmp_path)
    assert {corner(env.reset(seed=seed)[0]) for seed in range(20)} == {RED, BLUE}


def test_a_pickle_replays_after_the_pictures_are_gone(tmp_path):
    (folder := tmp_path / "own").mkdir()
    Image.effect_noise((64, 64), 50).save(folder / "a.jpg")
    env = make(str(folder), "video")
    env.reset(seed=0)
    stored = pickle.dumps(env)
    shutil.rmtree(folder)
    pictures.scaled.cache_clear()
    assert np.array_equal(pickle.loads(stored).step(np.ones(2))[0], env.step(np.ones(2))[0])


def test_an_edited_picture_is_read_again(tmp_path):
    for side, colour in enumerate((RED, BLUE), 8):
        Image.new("RGB", (side, side), colour).save(tmp_path / "a.bmp")
        assert corner(make(tmp_path / "a.bmp").reset()[0]) == colour


def test_a_photo_is_turned_upright_and_16_bits_are_not_clipped(tmp_path):
    levels = np.repeat([1_000, 60_000], 8).astype(np.uint16)[:, None].repeat(16, 1)
    Image.fromarray(levels).save(tmp_path / "deep.png")
    (exif := Image.Exif())[0x0112] = 3
    Image.fromarray((levels // 256).astype(np.uint8)).save(tmp_path / "turned.jpg", exif=exif)
    deep, turned = (pictures.read(tmp_path / n).pictures[0] for n in ("deep.png", "turned.jpg"))
    assert deep[0, 0, 0] < 20 < 200 < deep[-1, 0, 0]
    assert turned[-1, 0, 0] < 20 < 200 < turned[0, 0, 0]


def test_a_video_plays_forwards_and_backwards_and_is_still_as_a_floor(tmp_path):
    with av.open(path := tmp_path / "clip.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 10, width=32, height=32)
        for level in range(20, 220, 40):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), level, np.uint8), "rgb24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    played = {}
    for name in ("video", "floor"):
        (env := make(path, name)).reset(seed=0)
        played[name] = [corner(env.step(np.zeros(2))[0])[0] // 40 for _ in range(20)]
    assert "0 1 2 3 4 4 3 2 1 0" in " ".join(map(str, played["video"]))
    assert len({*played["floor"]}) == 1


@pytest.mark.parametrize("name", ["a.png", "a.mp4", "a.txt"])
@pytest.mark.parametrize("contents", [b"", b"\x89PNG\r\n\x1a\n and no more"])
def test_an_unreadable_file_is_named(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ValueError, match=f"{name} (cannot be read|has no frames)"):
        make(tmp_path / name)


def test_what_would_show_as_something_else_is_refused_or_shown_as_it_looks(tmp_path):
    (tmp_path / "list.txt").write_text("pictures/first.png\n" * 300)
    Image.fromarray(np.array([[0, np.nan]], np.float32)).save(tmp_path / "depth.tiff")
    for name in ("list.txt", "depth.tiff"):
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            pictures.read(tmp_path / name)
    (real := tmp_path / "real").mkdir()
    clear, thumbnail = Image.new("RGBA", (9, 9)), Image.new("RGB", (3, 3))
    clear.save(real / "a.tiff", save_all=True, append_images=[thumbnail])
    (links := tmp_path / "links").mkdir()
    (links / "linked").symlink_to(real)
    for path in (real / "a.tiff", links):
        assert pictures.read(path).pictures.min() == 255


def test_a_missing_path_an_empty_folder_and_one_bad_picture_among_good_ones_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"no file or folder .*gone"):
        make(tmp_path / "gone")
    with pytest.raises(ValueError, match="holds no pictures"):
        make(tmp_path)
    Image.effect_noise((64, 64), 50).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:500])
    with pytest.raises(ValueError, match=r"cut\.png cannot be read"):
        make(tmp_path)
