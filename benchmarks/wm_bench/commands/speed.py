"""`wm-bench speed`"""

import json as json_format
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any


def speed(
    json: bool = False,
    seconds: float = 0.5,
    peer: Path = Path("~/.cache/wm-envs/gym-pusht"),
    planners: bool = False,
) -> None:
    """Measure envs, training, planning and starting beside their peers. Use an idle machine.

    Args:
        json: Print unrounded JSON, and nothing else.
        seconds: The length of each turn; each row takes 16 turns.
        peer: The venv for gym-pusht and dm_control, which is made with pip if it is missing.
        planners: Measure the planners instead, on one core: a batch of tasks beside one task.
    """
    import torch
    from rich.console import Console
    from rich.table import Table

    from wm_agents import device as devices
    from wm_bench.speed import comparisons, footprint, gpu, planning, starting, training
    from wm_bench.speed import peer as peers
    from wm_envs import checks

    checks.number("--seconds", seconds, 0.001, 60)
    if planners:
        _planners(json, seconds)
        return
    python = peers.install(peer.expanduser())
    with (
        Console(stderr=True).status("measuring", refresh_per_second=0.5),
        peers.running(python) as rate,
    ):
        rows = list(comparisons.measure(rate, seconds))
        torch.set_num_threads(1)
        for others in (training.measure, planning.beside_peer, starting.measure):
            rows += others(seconds)
    device = devices.choose()
    result: dict[str, Any] = {
        "machine": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "comparisons": [asdict(row) for row in rows],
        "bytes_per_env": {count: footprint.bytes_per_env(count) for count in (1024, 10_240)},
        "start_seconds": footprint.start_seconds(),
        "torch_renderer": gpu.measure(device, seconds) if device.type == "cuda" else None,
    }
    if json:
        print(json_format.dumps(result))
        return
    table = Table("", "a second", "against", "a second", "ratio", "target", box=None)
    for row in rows:
        ratio = f"{row.ratio:.3g}" if row.ratio >= row.target else f"[red]{row.ratio:.3g} (missed)"
        table.add_row(
            row.name,
            _rate(row.ours),
            row.against,
            _rate(row.theirs),
            ratio,
            f"{row.target:.3g}",
        )
    Console().print(table)
    for count, size in result["bytes_per_env"].items():
        print(f"memory with {count:,} envs: {size:,.0f} bytes each")
    print(f"import and first step: {result['start_seconds']:.2f} s")
    if drawn := result["torch_renderer"]:
        print(
            f"torch renderer: {drawn['frames_per_second']:,.0f} frames of 252 px a second, "
            f"and {drawn['share_of_training_step']:.1%} of a training step"
        )


def _rate(value: float) -> str:
    return f"{value:,.{int(value < 100)}f}"


def _planners(json: bool, seconds: float) -> None:
    import torch

    from wm_bench.speed import planning

    torch.set_num_threads(1)
    rows = list(planning.measure(seconds))
    if json:
        print(json_format.dumps({"comparisons": [asdict(row) for row in rows]}))
        return
    for row in rows:
        print(
            f"{row.name}: {row.ours:,.0f} plans a second, "
            f"{row.ratio:.2f} times the {row.theirs:,.0f} of {row.against} at a time"
        )
