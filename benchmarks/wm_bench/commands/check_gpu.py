"""`wm-bench check-gpu`"""

import sys
from pathlib import Path
from typing import Any

from wm_bench.commands.flags import Device

FORMAT_VERSION = 1
FILE = "check-gpu.json"
SHOWN = {
    "frames_per_second": "{:,.0f} frames a second",
    "steps_per_second": "{:.3g} steps a second",
    "frames_in_a_batch": "{} frames in a batch",
    "peak_gpu_bytes": "{:,} bytes at most",
    "not_compiled": "not run, as {}",
}


def check_gpu(
    out: Path, device: Device = "auto", only: tuple[str, ...] = (), seconds: float = 270
) -> None:
    """Try every GPU path briefly beside the CPU, measure speed and memory, and write one file.

    Args:
        out: The folder for a new check-gpu.json, which is the file to send us.
        device: By default CUDA, or else Apple's MPS. With cpu the command checks itself.
        only: Run just the checks whose names start so, such as frames or train-full-jepa.
        seconds: The time for all the checks. One of them may take half of it.
    """
    from wm_agents import device as devices
    from wm_bench.gpu_check import machine
    from wm_bench.gpu_check.listing import CHECKS
    from wm_bench.gpu_check.supervisor import run_checks
    from wm_bench.runs.files import write_json
    from wm_envs import checks

    checks.number("--seconds", seconds, 1, 86_400)
    for start in only:
        if not any(name.startswith(start) for name in CHECKS):
            raise ValueError(f"no check starts with {start!r}; there are {', '.join(CHECKS)}")
    chosen = {name: own for name, own in CHECKS.items() if name.startswith(only or "")}
    on = devices.choose(machine.gpu_kind() if device == "auto" else device)
    if (path := out.expanduser() / FILE).exists():
        raise FileExistsError(f"{path} holds an earlier check, so it stays; use another --out")
    results = {name: {"status": "not reached"} for name in chosen}
    about = {"format_version": FORMAT_VERSION, "device": str(on), "machine": machine.describe()}
    write_json(path, about | {"checks": results}, new=True)
    for name, result in run_checks(chosen, on, seconds):
        results[name] = result
        write_json(path, about | {"checks": results})
        print(f"{name:30} {result['status']:12}{_remarks(result)}".rstrip(), flush=True)
    others = [name for name, result in results.items() if result["status"] != "passed"]
    print(f"{len(chosen) - len(others)} of {len(chosen)} checks passed on {on}. See {path}")
    if others:
        sys.exit(f"wm-bench: these did not pass: {', '.join(others)}. Please send us that file")


def _remarks(result: dict[str, Any]) -> str:
    remarks = result.get("error", "").splitlines()[:1]
    for name, own in result.get("differences", {}).items():
        if not own["found"] <= own["allowed"]:
            remarks.append(f"{name} by {own['found']:.3g}, of {own['allowed']:g} allowed")
    measures = result.get("measures", {})
    remarks += [text.format(measures[name]) for name, text in SHOWN.items() if measures.get(name)]
    return "; ".join(remarks)
