"""A camera whose frames are images, inside the parquet files or beside them."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wm_envs.datasets.parquet import check_file


def decode(cell: Any, folder: Path, what: str) -> np.ndarray:
    """uint8 (height, width, 3), from a cell's bytes, or else its path."""
    source: Any = (cell.get("bytes") or cell.get("path")) if isinstance(cell, dict) else cell
    if isinstance(source, str):
        check_file(folder / source)
    try:
        opened = folder / source if isinstance(source, str) else io.BytesIO(source)
        with Image.open(opened, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as image:
            if image.mode.startswith(("I", "F")):
                raise ValueError(f"{folder}: {what} holds depths rather than a picture")
            return np.asarray(image.convert("RGB"))
    except (OSError, TypeError, SyntaxError):
        raise ValueError(f"{folder}: the image of {what} is empty or damaged") from None
