"""The principal components of large frames stay on disk, as a longer log has more of them."""

import errno
import io
import tempfile
import tracemalloc

import numpy as np
import pytest

from wm_agents.spectrum import tiled
from wm_agents.theory import LossWeights
from wm_bench.log_spectrum.analysis import analyse
from wm_envs import datasets
from wm_envs.datasets import dataset

SHAPE = (96, 128, 3)


def log_of(path, rows):
    generator = np.random.default_rng(0)
    frames = generator.integers(0, 256, (rows, *SHAPE), np.uint8)
    frames[:, :40] = np.arange(rows).reshape(-1, 1, 1, 1) // 2
    np.savez(path, observations=frames[None], actions=generator.normal(size=(1, rows - 1, 1)))
    return datasets.read(path)


def summary(log):
    return analyse(log, 2, LossWeights(), 128).summary()


def test_ten_times_the_frames_take_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tiled, "IN_MEMORY", 0)
    monkeypatch.setattr(tiled, "TILE", 2048)
    monkeypatch.setattr(dataset, "PIECE_VALUES", 2 * np.prod(SHAPE).item())
    peaks = []
    for rows in (41, 401):
        log = log_of(tmp_path / f"{rows}.npz", rows)
        tracemalloc.start()
        try:
            assert len(summary(log)["variance"]) == (rows - 1) // 10
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_components_on_disk_give_the_same_answer(tmp_path, monkeypatch):
    log = log_of(tmp_path / "log.npz", 50)
    expected = summary(log)
    monkeypatch.setattr(tiled, "IN_MEMORY", 0)
    found = summary(log)
    assert (found["kept"], found["boxes"]) == (expected["kept"], expected["boxes"])
    np.testing.assert_allclose(found["variance"], expected["variance"], rtol=1e-4)
    np.testing.assert_allclose(found["retained"]["vae"], expected["retained"]["vae"], atol=1e-4)


def test_a_matrix_on_disk_acts_as_an_array(monkeypatch):
    monkeypatch.setattr(tiled, "IN_MEMORY", 0)
    monkeypatch.setattr(tiled, "TILE", 4)
    values, left = np.arange(30.0).reshape(3, 10), np.arange(6.0).reshape(2, 3)
    matrix = tiled.empty(3, 10)
    for row in (2, 0, 1):
        matrix[row] = values[row]
    np.testing.assert_array_equal([*matrix, matrix[-1]], [*values, values[-1]])
    np.testing.assert_array_equal(np.asarray(left @ matrix), left @ values)
    np.testing.assert_array_equal(matrix @ (left @ matrix).T, values @ (left @ values).T)


def test_a_full_temporary_folder_is_named(monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(OSError, match=r"No space left.*TMPDIR") as raised:
        tiled.Tiled(1, 1)[0] = np.ones(1)
    assert raised.value.filename == tempfile.gettempdir()
