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
    nuisances: bool = False,
) -> None:
    """Measure envs, training, planning and starting beside their peers. Use an idle machine.

    Args:
        json: Print unrounded JSON, and nothing else.
        seconds: The length of each turn; each row takes 16 turns.
        peer: The venv for gym-pusht and dm_control, which is made with pip if it is missing.
        planners: Measure the planners instead, on one core: a batch of tasks beside one task.
        nuisances: Measure only how fast the nuisances are drawn.
    """
    import torch
    from rich.console import Console
    from rich.table import Table

    from wm_agents import device as devices
    from wm_bench.speed import comparisons, footprint, gpu, planning, starting, training
    from wm_bench.speed import nuisances as drawing
    from wm_bench.speed import peer as peers
    from wm_envs import checks

    checks.number("--seconds", seconds, 0.001, 60)
    more: dict[str, Any] = {}
    if planners or nuisances:
        torch.set_num_threads(1)
        rows = [*planning.measure(seconds)] if planners else []
        rows += drawing.measure(seconds) if nuisances else []
    else:
        python = peers.install(peer.expanduser())
        status = Console(stderr=True).status("measuring", refresh_per_second=0.5)
        with status, peers.running(python) as rate:
            rows = list(comparisons.measure(rate, seconds))
            torch.set_num_threads(1)
            for others in (
                drawing.measure,
                training.measure,
                planning.beside_peer,
                starting.measure,
            ):
                rows += others(seconds)
        device, system = devices.choose(), f"{platform.system()} {platform.machine()}"
        more = {
            "machine": f"{system}, Python {platform.python_version()}",
            "bytes_per_env": {count: footprint.bytes_per_env(count) for count in (1024, 10_240)},
            "start_seconds": starting.first_step_seconds(),
            "torch_renderer": gpu.measure(device, seconds) if device.type == "cuda" else None,
        }
    if json:
        print(json_format.dumps({"comparisons": [asdict(row) for row in rows]} | more))
        return
    table = Table("", "a second", "against", "a second", "ratio", "target", box=None)
    for row in rows:
        ratio = f"{row.ratio:.3g}" if row.ratio >= row.target else f"[red]{row.ratio:.3g} (missed)"
        ours, theirs = (f"{own:,.{1 if own < 100 else 0}f}" for own in (row.ours, row.theirs))
        table.add_row(row.name, ours, row.against, theirs, ratio, f"{row.target:.3g}")
    Console().print(table)
    if more:
        for count, size in more["bytes_per_env"].items():
            print(f"memory with {count:,} envs: {size:,.0f} bytes each")
        print(f"import and first step: {more['start_seconds']:.2f} s")
    if drawn := more.get("torch_renderer"):
        print(
            f"torch renderer: {drawn['frames_per_second']:,.0f} frames of 252 px a second, "
            f"and {drawn['share_of_training_step']:.1%} of a training step"
        )
