import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NO_ACTION_COST = 21.97


def output(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True, cwd=ROOT / "examples")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["sb3_ppo.py 40000", "cleanrl_loop.py"])
def test_a_learning_example_beats_no_action(command):
    assert float(output(*command.split()).split()[-1]) < NO_ACTION_COST / 3


def test_torchrl_collects_whole_episodes():
    assert output("torchrl_rollout.py").endswith("(8, 50, 5)\nepisodes that ended: 16\n")


def test_forked_and_spawned_workers_match_the_parent():
    assert output("async_workers.py").splitlines() == [
        f"{method}: (2, 72, 72, 3), as in this process: True" for method in ("fork", "spawn")
    ]


def test_the_readmes_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert output("-c", code + "print(observation.shape)") == "(252, 252, 3)\n"
