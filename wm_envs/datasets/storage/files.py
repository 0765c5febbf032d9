"""Whether a file is here. A clone made without Git LFS has pointers in place of the large ones."""

from pathlib import Path


def absence(path: Path) -> str | None:
    """What it is, unless it is here."""
    if not path.is_file():
        return "missing"
    with path.open("rb") as file:
        is_pointer = file.read(24) == b"version https://git-lfs."
    return "a Git LFS pointer (run git lfs pull)" if is_pointer else None


def is_here(path: Path) -> bool:
    return not absence(path)


def check_here(path: Path) -> None:
    if cause := absence(path):
        raise ValueError(f"{path} is {cause}")
