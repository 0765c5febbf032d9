"""Times `wm-bench report A B` on two made-up runs of `stable-token`, of 10,000 cells together.

Their cells repeat those of the ten published seeds. The peer is reading every cell's file.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import publish

from wm_bench.cell import Outcome
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.changes import Changes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.store import Store

EXPERIMENT, SEEDS = EXPERIMENTS["stable-token"].on("reacher"), 625


def make(folder: Path, generator: np.random.Generator) -> None:
    rows, store = publish.read("stable-token-reacher"), Store(folder)
    manifest = Manifest(store, new=True)
    manifest.admit(EXPERIMENT, "laptop", Changes(), ["jepa"])
    manifest.write()
    usual = rows.select(lambda cell: cell.variant not in EXPERIMENT.on_request)
    for cell, metrics in usual.metrics.items():
        for seed in range(cell.seed, SEEDS, 10):
            solved = (generator.random(200) < metrics["success"]).astype(int)
            own = {**metrics, "success": float(solved.mean())}
            outcome = Outcome(own, solved.tolist(), details=dict(rows.details[cell]))
            store.add(replace(cell, seed=seed), outcome, "cpu")


with tempfile.TemporaryDirectory() as scratch:
    for number, run in enumerate("ab"):
        make(Path(scratch, run), np.random.default_rng(number))
    started = time.perf_counter()
    count = len([json.loads(path.read_bytes()) for path in Path(scratch).glob("*/cells/*")])
    read = time.perf_counter()
    command = [sys.executable, "-c", "import wm_bench.cli as c; c.main()", "report", "a", "b"]
    subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - read
    print(f"{count:,} cells: {seconds:.1f} s, {seconds / (read - started):.0f} times their reading")
