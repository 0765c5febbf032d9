"""gym-pusht, in a process and a venv of its own: it needs pymunk 6 and the original pygame."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wm_bench.speed import stepper

REQUIREMENTS = ("gym-pusht==0.1.8", "pymunk<7")


def install(folder: Path) -> Path:
    """The Python of a venv at `folder` that has the peer. The venv is made if `folder` is new."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        if folder.exists() and any(folder.iterdir()):
            raise ValueError(f"{folder} is neither a venv nor empty; use another --peer")
        print(f"installing gym-pusht in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
    command = [str(python), "-m", "pip", "install", "--quiet", *REQUIREMENTS]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise OSError(f"pip could not install gym-pusht in {folder}:\n{result.stderr[-1000:]}")
    return python


@contextmanager
def running(python: Path) -> Iterator[Callable[[str, float], float]]:
    """Gives a function from an observation type and a time to the peer's steps a second."""
    quiet = {
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        "SDL_VIDEODRIVER": "dummy",
        "PYTHONWARNINGS": "ignore",
    }
    with subprocess.Popen(
        [python, "-P", stepper.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | quiet,
    ) as process:

        def rate(kind: str, seconds: float) -> float:
            assert process.stdout is not None
            print(json.dumps([kind, seconds]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise OSError(f"gym-pusht stopped, in {python}")
            return float(answer)

        yield rate
