"""Runs checks in another process, so that a crash, a hang or a dead CUDA context costs only one."""

import multiprocessing
import signal
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import torch

from wm_bench.gpu_check.finding import Check

Result = dict[str, Any]
"""JSON values. Its `status` is `passed`, `differs`, `failed` or `out of time`."""


def run_checks(
    checks: Mapping[str, Check], device: torch.device, seconds: float
) -> Iterator[tuple[str, Result]]:
    """All end within `seconds`, and none takes more than half of them."""
    deadline, usable = time.monotonic() + seconds, False
    with ExitStack() as stack:
        for name, check in checks.items():
            started = time.monotonic()
            result: Result = {"status": "out of time", "error": "it did not start"}
            if (allowed := min(deadline - started, seconds / 2)) > 0:
                if not usable:
                    stack.close()
                    process, pipe = stack.enter_context(_process(device))
                result, usable = _ask(process, pipe, check, allowed)
            yield name, result | {"seconds": time.monotonic() - started}


def result_of(check: Check, device: torch.device) -> Result:
    result: Result
    with warnings.catch_warnings(record=True) as caught:
        try:
            finding = check(device)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            result = {"status": "failed", "error": cause, "traceback": traceback.format_exc()}
        else:
            agrees = all(own.is_small for own in finding.differences.values())
            result = {
                "status": "passed" if agrees else "differs",
                "differences": {name: own._asdict() for name, own in finding.differences.items()},
                "measures": finding.measures,
            }
    return result | {"warnings": [*dict.fromkeys(str(each.message) for each in caught)]}


def _ask(process: Any, pipe: Connection, check: Check, seconds: float) -> tuple[Result, bool]:
    """The result, and whether that process can take another check."""
    try:
        pipe.send_bytes(cloudpickle.dumps(check))
        if pipe.poll(seconds):
            return pipe.recv()
    except (EOFError, OSError):
        process.join(1)
        return {"status": "failed", "error": f"its process ended with {process.exitcode}"}, False
    return {"status": "out of time", "error": f"it was stopped after {seconds:.0f} s"}, False


@contextmanager
def _process(device: torch.device) -> Iterator[tuple[Any, Connection]]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, device))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()
        ours.close()


def _serve(pipe: Connection, device: torch.device) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The supervisor ends it.
    torch.set_num_threads(1)  # As in a run's worker.
    if device.type == "cpu":
        # The graphs are traced, but a CPU's code would take minutes to build and show nothing.
        torch.compiler.set_stance(force_backend="eager")
    elif device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send((result_of(cloudpickle.loads(pipe.recv_bytes()), device), _answers(device)))


def _answers(device: torch.device) -> bool:
    try:
        return torch.ones(1, device=device).sum().item() == 1
    except RuntimeError:
        return False
