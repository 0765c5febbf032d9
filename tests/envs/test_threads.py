import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import wm_envs
from wm_envs.core.threads import split

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]


def play(id, threads):
    """With enough envs for every kernel to be split."""
    keywords = {"num_envs": 13_001 if "Modes" in id else 4_097 if "Reacher" in id else 401}
    keywords |= {"size": 18} if "Nuisance" in id else {}
    envs = gym.make_vec(id, threads=threads, max_episode_steps=4, **keywords)
    envs.action_space.seed(0)
    return [envs.reset(seed=0), *(envs.step(envs.action_space.sample()) for _ in range(10))]


@pytest.mark.parametrize("id", IDS)
def test_threads_change_no_result(id):
    assert data_equivalence(play(id, 3), play(id, 1), exact=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_in_a_child_forked_after_they_ran():
    expected = play("NuisancePush-v0", 2)
    # The pool ends its child by SIGTERM, which a handler left by pygame or Ray would swallow.
    usual = signal.SIGTERM, signal.SIG_DFL
    with multiprocessing.get_context("fork").Pool(1, signal.signal, usual) as pool:
        found = pool.apply_async(_last_frames).get(timeout=120)
    np.testing.assert_array_equal(found, expected[-1][0])


def _last_frames():
    return play("NuisancePush-v0", 2)[-1][0]


def test_an_install_that_cannot_be_written_to_caches_elsewhere_or_not_at_all(tmp_path):
    package = Path(wm_envs.__file__).parent
    copy = shutil.copytree(
        package, tmp_path / "wm_envs", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Root ignores permissions, but nobody can make a folder where a file is.
    for folder in [copy, *(path for path in copy.iterdir() if path.is_dir())]:
        (folder / "__pycache__").touch()
    script = """
import gymnasium as gym, wm_envs.modes.world as world
gym.make("SpectralModes-v0").reset()
print(world.__file__, len(world._restart.stats.cache_hits))
"""
    environment = os.environ | {"HOME": str(tmp_path)}
    (tmp_path / "blocked").touch()
    for cache, hits in [("cache", 0), ("cache", 1), ("blocked", 0)]:
        environment["XDG_CACHE_HOME"] = str(tmp_path / cache)
        output = subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
        )
        assert output == f"{copy / 'modes' / 'world.py'} {hits}\n"


@pytest.mark.parametrize(
    ("keywords", "needed"),
    [({"num_envs": 1_000_000}, "1,144.1 GB"), ({"size": 100_000}, "420.0 GB")],
)
def test_a_request_that_cannot_fit_is_refused_with_its_size(keywords, needed):
    with pytest.raises(ValueError, match=f"would need {needed} of memory"):
        gym.make_vec("NuisancePush-v0", **keywords)


@pytest.mark.parametrize(("count", "threads"), [(1, 4), (5, 2), (1000, 3)])
def test_every_row_is_done_once_and_an_error_reaches_the_caller(count, threads):
    visits = np.zeros(count)
    split(threads, lambda rows, step: np.add(rows, step, out=rows), (visits,), 1)
    assert (visits == 1).all()
    with pytest.raises(ZeroDivisionError):
        split(threads, lambda rows: 1 / int(count - 1 - rows[-1]), (np.arange(count),))
