"""gym-pusht and dm_control, in a process and a venv of their own.

gym-pusht needs pymunk 6 and the original pygame.
"""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

from wm_bench.speed import stepper

GYM_PUSHT = ("gym-pusht==0.1.8", "pymunk<7")
DM_CONTROL = "dm_control==1.0.54"
SUITE_NEEDS = ("mujoco==4.2.0", "absl-py", "dm-env", "lxml", "pyparsing", "scipy")
"""Of dm_control's requirements. The others include labmaze, which is built with Bazel wherever it
has no wheel."""


def install(folder: Path) -> Path:
    """The Python of a venv at `folder` that has the peers. The venv is made if `folder` is new.

    If dm_control cannot be installed, this says why and goes on without it.
    """
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        if folder.exists() and any(folder.iterdir()):
            raise ValueError(f"{folder} is neither a venv nor empty; use another --peer")
        print(f"installing gym-pusht and dm_control in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
    _pip(python, "gym-pusht", *GYM_PUSHT)
    try:
        _pip(python, "MuJoCo", *SUITE_NEEDS)
        _pip(python, "dm_control", "--no-deps", DM_CONTROL)
    except OSError as error:
        print(f"{error}\nthe rows that need it are left out", file=sys.stderr)
    return python


def _pip(python: Path, name: str, *arguments: str) -> None:
    command = [str(python), "-m", "pip", "install", "--quiet", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise OSError(f"pip could not install {name} for {python}:\n{result.stderr[-1000:]}")


@contextmanager
def running(python: Path) -> Iterator[Callable[[str, float], float]]:
    """Gives a function from a kind of peer and a time to that peer's env steps a second.

    The function raises `ImportError` for a peer that is not installed.
    """
    quiet = {
        "MUJOCO_GL": "disable",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        "SDL_VIDEODRIVER": "dummy",
        "PYTHONWARNINGS": "ignore",
    }
    command = [str(python), "-P", stepper.__file__]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | quiet) as process:

        def rate(kind: str, seconds: float) -> float:
            assert process.stdout is not None
            print(json.dumps([kind, seconds]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise OSError(f"the peers' process stopped, in {python}")
            if json.loads(answer) is None:
                raise ImportError(f"{python} cannot import the peer {kind!r}")
            return float(answer)

        yield rate
