"""Our code on a device that is as strict as a GPU. `trials.py` runs it there."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from wm_agents.objectives import FULL_OBJECTIVES
from wm_bench.gpu_check.listing import PATHS
from wm_bench.gpu_check.training import CASES

pytestmark = pytest.mark.slow
LOOK = ["trainer.py:train"]
"""At the loss, which the trainer takes every 25 steps and at the end of a stage."""


@pytest.fixture(scope="module")
def results():
    script = Path(__file__).with_name("trials.py")
    return json.loads(subprocess.check_output([sys.executable, script]))


@pytest.mark.parametrize("name", PATHS)
def test_a_path_gives_on_the_device_what_it_gives_on_the_cpu(name, results):
    result = results["like cuda"][name]
    assert result["status"] == "passed", result.get("traceback", result)


def test_a_device_without_float64_leaves_those_parts_to_the_cpu(results):
    for result in results["like mps"].values():
        assert result["status"] == "passed", result.get("traceback", result)


@pytest.mark.parametrize("name", CASES)
def test_a_training_step_with_its_data_never_makes_the_host_wait(name, results):
    case, waits = CASES[name], dict(results["waits"][name])
    if case.training.get("soap"):  # It renews its eigenbases now and then, and at step 0.
        assert {*waits.pop("0")} == {"soap.py:_turn"}
    stages = len(FULL_OBJECTIVES[case.objective].stages) if case.full else 1
    assert waits == {str(3 - back): LOOK for back in {1: [0], 2: [0, 2], 3: [0, 1, 2]}[stages]}


@pytest.mark.parametrize(
    ("name", "steps"), [("long", ["24", "26"]), ("gymnasium", ["3"]), ("from-the-cpu", ["3"])]
)
def test_only_a_look_at_the_loss_waits_whatever_the_data(name, steps, results):
    assert results["waits"][name] == dict.fromkeys(steps, LOOK)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("cpu tensor", "two devices"),
        ("indexed cpu tensor", "two devices"),
        ("cpu generator", "a generator of the CPU"),
        ("numpy", "cannot become an array"),
        ("float64", "no float64"),
    ],
)
def test_a_planted_tensor_in_the_wrong_place_fails(fault, error, results):
    assert error in results[fault]["error"]


@pytest.mark.parametrize(
    "fault",
    ["item", "branch", "mask", "nonzero", "to the cpu", "from the cpu", "constant", "cholesky"],
)
def test_a_planted_wait_is_seen(fault, results):
    assert results["none"]["measures"]["waits"] == []
    assert results[fault]["measures"]["waits"] == ["trials.py:<lambda>"]


@pytest.mark.parametrize("fault", ["wrong kernel", "forgetful snapshot"])
def test_a_planted_fault_that_only_changes_numbers_is_found(fault, results):
    assert results[fault]["status"] == "differs"
