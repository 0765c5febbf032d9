"""The pictures behind the task: those that we make, or a user's."""

import glob
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps, ImageSequence

from wm_envs import checks
from wm_envs.core import streams
from wm_envs.extras import require

MADE, MADE_SIDE, SHAPES = 32, 256, 24
MOST, SIDE = 256, 384
"""Of a user's pictures, so many are used, as squares of this side."""
ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
"""In other formats, a second picture is a thumbnail or a map of depths."""
OTHERS = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
"""Formats that Pillow knows, but cannot decode by itself."""


@dataclass(frozen=True)
class Album:
    digest: str
    """Of the pictures, which it stands for in comparisons."""
    pictures: np.ndarray = field(compare=False, repr=False)
    """uint8 (n, side, side, 3)"""
    plays: bool = False
    """Whether they are the frames of a video."""


OURS = Album("", np.empty((0, MADE_SIDE, MADE_SIDE, 3), np.uint8))
"""Its pictures are made when they are first shown, and so are in no env's pickle."""


@lru_cache(4)
def scaled(album: Album, height: int, width: int) -> np.ndarray:
    """For crops of that size: twice as large, and two pixels more for the interpolation."""
    pictures, sides = album.pictures if album.digest else _made(), (2 * width + 2, 2 * height + 2)
    needed = 6 * len(pictures) * sides[0] * sides[1]
    checks.fits_in_memory(f"{len(pictures)} pictures for frames of {height} × {width}", needed)
    linear = Image.Resampling.BILINEAR
    return np.stack([np.asarray(Image.fromarray(own).resize(sides, linear)) for own in pictures])


def read(path: Path) -> Album:
    """From a picture, a folder of them with its subfolders, or the start of a video."""
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}, which was given as pictures")
    files = [path]
    if path.is_dir():
        # Unlike `Path.rglob`, this follows links to folders, and it skips what is hidden.
        found = (path / own for own in glob.glob("**", root_dir=path, recursive=True))  # noqa: PTH207
        if not (files := sorted(own for own in found if _is_picture(own) and own.is_file())):
            raise ValueError(f"{path} holds no pictures. For a video, give its file")
        files = [files[i] for i in np.linspace(0, len(files) - 1, min(len(files), MOST), dtype=int)]
    stamps = tuple((own, own.stat().st_mtime_ns, own.stat().st_size) for own in files)
    return _read(stamps, not path.is_dir())


@lru_cache(2)
def _read(stamps: tuple[tuple[Path, int, int], ...], is_file: bool) -> Album:
    """The stamps keep an edited file from being taken out of the cache."""
    squares = []
    for path, *_ in stamps:
        try:
            frames = [*map(_square, islice(_frames(path), MOST if is_file else 1))]
        except ModuleNotFoundError:
            raise
        except Exception as error:  # Each decoder has errors of its own.
            raise ValueError(f"{path} cannot be read as a picture or a video: {error}") from None
        if not frames:
            raise ValueError(f"{path} has no frames")
        squares += frames
    pictures = np.stack(squares)
    return Album(
        hashlib.sha256(pictures.data).hexdigest()[:16], pictures, is_file and len(pictures) > 1
    )


def _is_picture(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN.keys() - OTHERS


def _frames(path: Path) -> Iterator[Image.Image]:
    if _is_picture(path):
        with Image.open(path) as image:
            yield from ImageSequence.Iterator(image) if image.format in ANIMATED else [image]
    else:
        with require("av", "data").open(str(path)) as file:
            if not file.streams.video or file.format.name == "tty":  # FFmpeg would draw a text.
                raise ValueError("it holds no video")
            for frame in file.decode(video=0):
                yield frame.to_image().rotate(frame.rotation, expand=True)


def _square(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        # Pillow would clip these to 255, so their own range is stretched to fit.
        levels = np.asarray(image, np.float64)
        if not np.isfinite(levels).all():
            raise ValueError("it holds NaN or infinity")
        stretched = 255 * (levels - levels.min()) / (np.ptp(levels) or 1)
        image = Image.fromarray(stretched.round().astype(np.uint8))
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(ImageOps.fit(on_white.convert("RGB"), (SIDE, SIDE)))


@cache
def _made() -> np.ndarray:
    """Coloured noise with the same power in each octave, as photographs have, under some shapes.

    Envs replay bit for bit only while this stays as it is.
    """
    pictures, sides = [], (MADE_SIDE, MADE_SIDE)
    for seed in range(MADE):
        words = streams.spawn(seed, streams.Purpose.BASIS, 2**13).astype("<u8")
        random, total = words.view(np.uint8), np.zeros((*sides, 3), np.int32)
        for side in (2, 4, 8, 16, 32, 64, 128):
            octave, random = np.split(random, [3 * side**2])
            small = Image.fromarray(octave.reshape(side, side, 3))
            total += np.asarray(small.resize(sides, Image.Resampling.BICUBIC))
        levels = 128 + (total - 7 * 128) * 2 // 5
        picture = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
        pen = ImageDraw.Draw(picture, "RGBA")
        shapes = streams.spawn(seed, streams.Purpose.DATA, SHAPES).astype("<u8").view(np.uint8)
        for x, y, wide, tall, kind, *colour in shapes.reshape(SHAPES, 8).tolist():
            box = x - wide // 8, y - tall // 8, x + wide // 8, y + tall // 8
            (pen.ellipse if kind % 2 else pen.rectangle)(box, (*colour, 160))
        pictures.append(np.asarray(picture))
    return np.stack(pictures)
