import json
import math
import os
import time

import pytest
import torch

from wm_bench.cli import main
from wm_bench.gpu_check import listing, supervisor
from wm_bench.gpu_check.finding import Difference, Finding


def written(folder):
    assert [path.name for path in folder.iterdir()] == ["check-gpu.json"]
    return json.loads((folder / "check-gpu.json").read_text())


@pytest.mark.slow
def test_on_the_cpu_it_checks_itself(tmp_path, capsys):
    main(["check-gpu", "--device=cpu", f"--out={tmp_path}", "--seconds=3000"])
    results, count = written(tmp_path), len(listing.CHECKS)
    assert f"{count} of {count} checks passed on cpu" in capsys.readouterr().out
    assert results["machine"]["versions"]["torch"].startswith(torch.__version__.partition("+")[0])
    checks = results["checks"]
    assert all(checks[name]["differences"] for name in [*listing.PATHS, "workers"])
    assert checks["frames-rooms"]["measures"]["frames_per_second"] > 0
    assert checks["preset-paper"]["measures"]["steps_per_second"] > 0


@pytest.mark.slow
def test_it_goes_on_after_an_error_a_difference_and_a_crash(tmp_path, monkeypatch, capsys):
    checks = {
        "raises": lambda device: 1 / 0,
        "far": lambda device: Finding({"loss": Difference(0.5, 0.1)}),
        "nan": lambda device: Finding({"loss": Difference(math.nan, 0.1)}),
        "crashes": lambda device: os._exit(7),
        "sound": lambda device: Finding({"loss": Difference(0.05, 0.1)}),
    }
    monkeypatch.setattr(listing, "CHECKS", checks)
    with pytest.raises(SystemExit, match="did not pass: raises, far, nan, crashes"):
        main(["check-gpu", "--device=cpu", f"--out={tmp_path}"])
    found = written(tmp_path)["checks"]
    statuses = ["failed", "differs", "differs", "failed", "passed"]
    assert [own["status"] for own in found.values()] == statuses
    assert "ZeroDivisionError" in found["raises"]["traceback"]
    assert found["crashes"]["error"] == "its process ended with 7"
    assert "loss by 0.5, of 0.1 allowed" in capsys.readouterr().out


def test_checks_that_hang_cannot_outlast_the_time_for_all():
    checks = dict.fromkeys("abc", lambda device: time.sleep(600))
    results = dict(supervisor.run_checks(checks, torch.device("cpu"), 0.4))
    assert {own["status"] for own in results.values()} == {"out of time"}
    assert results["c"]["error"] == "it did not start"


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--seconds=100", "finds no GPU"),
        ("--device=cuda:1", "no CUDA GPU"),
        ("--only=nothing", "no check starts with 'nothing'"),
        ("--seconds=0", "--seconds"),
    ],
)
def test_without_a_gpu_or_with_bad_input_it_exits_with_2(
    flag, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="2"):
        main(["check-gpu", f"--out={tmp_path / 'out'}", flag])
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_an_earlier_check_stays(tmp_path, capsys):
    (tmp_path / "check-gpu.json").write_text('{"device": "cuda"}')
    with pytest.raises(SystemExit, match="2"):
        main(["check-gpu", "--device=cpu", f"--out={tmp_path}"])
    assert "holds an earlier check" in capsys.readouterr().err
    assert written(tmp_path) == {"device": "cuda"}
