"""A folder with each mode of a log of frames as an image, and a sheet of them all."""

import hashlib
import io
import math
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from wm_agents.files import numbered, write_whole
from wm_agents.spectrum import Spectrum
from wm_envs.datasets.frames import Frame

MAKER = "wm-bench spectrum"
"""Each image carries this as its Software, so that a later run knows what it may replace."""
SHEET = "all.png"
TILE, MARGIN, LABEL = 108, 6, 28


def earlier_images(folder: Path) -> dict[Path, str | None]:
    """Our images in `folder`, with their sources. Another file under such a name is refused."""
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is not a folder; choose another with --images")
    found: dict[Path, str | None] = {}
    for path in folder.glob("*.png"):
        if re.fullmatch(rf"mode-\d+\.png|{SHEET}", path.name):
            with suppress(OSError), Image.open(path, formats=["PNG"]) as image:
                if image.info.get("Software") == MAKER:
                    found[path] = image.info.get("Source")
                    continue
            raise FileExistsError(
                f"{path} is not from {MAKER}; choose another folder with --images"
            )
    return found


def folder_for(log: Path, usual: Path) -> Path:
    """`usual`, or a numbered one if that has the images of another log of the same name."""
    return next(own for own in numbered(usual) if {*earlier_images(own).values()} <= {_source(log)})


def write_images(folder: Path, spectrum: Spectrum, frame: Frame, log: Path) -> None:
    for path in earlier_images(folder):
        path.unlink()
    count = len(spectrum.variance)
    across = math.ceil(math.sqrt(count))
    wide, tall = TILE + MARGIN, TILE + LABEL + MARGIN
    sheet = Image.new("RGB", (across * wide + MARGIN, math.ceil(count / across) * tall), "white")
    pen = ImageDraw.Draw(sheet)
    for mode, direction in enumerate(spectrum.directions):
        image = _picture(frame.image(direction))
        _save(image, folder / f"mode-{mode:03}.png", log)
        left, top = MARGIN + mode % across * wide, mode // across * tall
        size = [max(side * TILE // max(image.size), 1) for side in image.size]
        sheet.paste(image.resize((size[0], size[1]), Image.Resampling.BOX), (left, top + LABEL))
        values = f"p {spectrum.variance[mode]:.3g}  a {spectrum.predictability[mode]:.3f}"
        pen.multiline_text((left, top + 1), f"mode {mode}\n{values}", "black", spacing=2)
    _save(sheet, folder / SHEET, log)


def _picture(direction: np.ndarray) -> Image.Image:
    """Grey is 0, and the strongest value is black or white. Only three channels are colours."""
    if direction.shape[2] != 3:
        strongest = abs(direction).argmax(2, keepdims=True)
        direction = np.take_along_axis(direction, strongest, 2)[..., 0]
    return Image.fromarray(np.rint(128 + 127 * direction / abs(direction).max()).astype(np.uint8))


def _save(image: Image.Image, path: Path, log: Path) -> None:
    mark, contents = PngImagePlugin.PngInfo(), io.BytesIO()
    mark.add_text("Software", MAKER)
    mark.add_text("Source", _source(log))
    image.save(contents, "PNG", pnginfo=mark)
    write_whole(path, contents.getvalue())


def _source(log: Path) -> str:
    """A digest, as an image that is shared should not tell where its maker keeps files."""
    return hashlib.sha256(os.fsencode(log.resolve())).hexdigest()[:16]
