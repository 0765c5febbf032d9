"""How long a run takes from a new install, in which no kernel is compiled, and where the time goes.

python benchmarks/scripts/time_answer.py stable-token --world reacher --preset demo

The arguments are those of `wm-bench run`. A thread in each of its processes looks at the main
thread a hundred times a second, so the parts are wall seconds, summed over the processes.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

PARTS = {
    "importing": ("importlib._bootstrap",),
    "compiling": ("numba/core/",),
    "waiting": ("multiprocessing/connection", "forkserver.py:main", "resource_tracker"),
    "drawing the page": ("wm_bench/report/",),
    "linear cells": ("wm_bench/linear/",),
    "training": ("wm_agents/trainer",),
    "collecting": ("source.py:data", "median_frame"),
    "planning": ("goals.py:attempt", "goals.py:reference"),
    "probing": ("measures/probes", "measures/evidence"),
}
"""A moment counts for the first part that has one of its marks on the stack."""


def part_of(frame) -> str:
    stack = []
    while frame:
        stack.append(f"{frame.f_code.co_filename}:{frame.f_code.co_name}")
        frame = frame.f_back
    # A worker is forked from within the fork server's main.
    text = " ".join(stack).split(":_serve ")[0]
    return next((part for part, marks in PARTS.items() if any(m in text for m in marks)), "other")


def watch(folder: str) -> None:
    def sample() -> None:
        seconds, last, saved = Counter(), time.perf_counter(), 0.0
        while True:
            time.sleep(0.01)
            now = time.perf_counter()
            seconds[part_of(sys._current_frames()[threading.main_thread().ident])] += now - last
            if (last := now) > saved + 0.2:
                (new := Path(folder, f"{os.getpid()}.new")).write_text(json.dumps(seconds))
                new.replace(new.with_suffix(".json"))
                saved = now

    threading.Thread(target=sample, daemon=True).start()


def await_page(run: Path, started: float) -> None:
    while not (run / "report.html").exists():
        time.sleep(0.1)
    print(f"{'the first page':18}{time.perf_counter() - started:7.1f} s", flush=True)


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        site, root = Path(folder, "site"), Path(__file__).resolve().parents[2]
        install = ["pip", "install", "--quiet", "--no-deps", f"--target={site}", str(root)]
        subprocess.run([sys.executable, "-m", *install], check=True)
        (site / "time_answer.py").write_bytes(Path(__file__).read_bytes())
        (site / "sitecustomize.py").write_text(
            f"import os, time_answer\ntime_answer.watch({folder!r})\n"
            f"os.register_at_fork(after_in_child=lambda: time_answer.watch({folder!r}))\n"
        )
        command = [sys.executable, str(site / "bin" / "wm-bench"), "run", *arguments]
        command += [f"--out={(out := Path(folder, 'run'))}"]
        started = time.perf_counter()
        (waiter := threading.Thread(target=await_page, args=(out, started), daemon=True)).start()
        subprocess.run(command, check=True, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)})
        waiter.join()
        print(f"{'the whole run':18}{time.perf_counter() - started:7.1f} s")
        counts = (Counter(json.loads(own.read_text())) for own in Path(folder).glob("*.json"))
        for part, seconds in sum(counts, Counter()).most_common():
            if part != "waiting":
                print(f"{part:18}{seconds:7.1f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
