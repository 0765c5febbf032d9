"""Datasets of format 2 give the episodes that they gave, whose checksums are in expected.json."""

import json
import zlib
from pathlib import Path

import pytest

from wm_envs import datasets

FOLDER = Path(__file__).parents[1] / "data" / "datasets-2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def checksums(episode):
    arrays = {name: getattr(episode, name) for name in ("pixels", "actions", "states")}
    return {
        name: f"{array.dtype} {array.shape} {zlib.crc32(array.tobytes()):08x}"
        for name, array in arrays.items()
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_a_dataset_gives_the_same_bits(name):
    assert [checksums(episode) for episode in datasets.read(FOLDER / name)] == EXPECTED[name]
