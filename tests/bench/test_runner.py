import signal
import subprocess
import sys

import psutil
import pytest
import torch

from wm_bench.cell import Cell
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runner import run_cells
from wm_bench.store import Store


def test_a_failing_cell_is_named_and_the_others_go_on(tmp_path, capsys):
    bad, good = (
        Cell("traps", "", trap, "no-action", "reference", "", 0) for trap in ("trap-x", "trap-vae")
    )
    settings, store = {"traps": EXPERIMENTS["traps"].presets["smoke"]}, Store(tmp_path)
    assert run_cells([bad, good], settings, store, torch.device("cpu"), 1) == [bad]
    assert list(store.rows()) == [good]
    assert "unknown preset 'trap-x'" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_keeps_its_cells(stop, tmp_path):
    arguments = ["run", "traps", "--preset=smoke", "--seeds=99", "--workers=1", f"--out={tmp_path}"]
    # A shell's background job inherits an ignored SIGINT.
    script = (
        "import signal, wm_bench.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE
    ) as run:
        next(line for line in run.stderr if line.startswith(b"[1/"))
        workers = [
            child for child in psutil.Process(run.pid).children() if "spawn" in str(child.cmdline())
        ]
        run.send_signal(stop)
        # The workers share the pipe, so it closes only when they have all gone.
        rest = run.communicate(timeout=60)[1]
    assert workers
    assert b"Traceback" not in rest
    assert len(Store(tmp_path).rows()) >= 1
