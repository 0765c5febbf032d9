"""Each `wm-bench` command in the docs' code blocks runs, at the preset that checks the wiring."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from wm_bench.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ELSEWHERE = r"hf:|dinowm\.|--ray|check-gpu|gym:|my_env|my_lab|my-lerobot|rig\.csv|runs/b|_fit\.py"
"""These need a hub, a cluster, a GPU, or others' envs, files or packages. Each has its tests."""
SHRUNK = {"--seeds": "1", "--workers": "1", "--preset": "smoke", "--episodes": "12"}
PLANNED = r"docs/(results/|reference/experiments|guides/remedies)"
"""Other tests run the experiments of these pages, so here they stop once they would start."""
DONE = set()


class Accepted(BaseException):
    """A run has passed the checks of its flags and settings, and would start."""


def accept(*given):
    raise Accepted


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines()]
    ours = [
        line for line in lines if line.startswith("wm-bench") and not re.search(ELSEWHERE, line)
    ]
    return [shlex.split(line.replace("~/", ""), comments=True)[1:] for line in ours]


def shrunk(words):
    usual = {"run": ["--preset", "--workers", "--seeds"], "train": ["--preset"]}.get(words[0], [])
    given = {word: SHRUNK[word] for word in [*usual, *words] if word in SHRUNK}
    rest = [
        b for a, b in zip(["", *words], words, strict=False) if SHRUNK.keys().isdisjoint((a, b))
    ]
    return [*rest, *(f"{flag}={value}" for flag, value in given.items())]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.stem)
def test_a_pages_commands_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if is_planned := re.match(PLANNED, page.relative_to(ROOT).as_posix()):
        monkeypatch.setattr("wm_bench.api.run._start", accept)
    Path("examples").symlink_to(ROOT / "examples")
    text = page.read_text("utf-8")
    if mine := re.search(r"```python\n([^`]*class Mine.*?)```", text, re.DOTALL):
        Path("mine.py").write_text(mine[1])
    if "python examples/log_pendulum.py" in text:
        subprocess.run([sys.executable, "examples/log_pendulum.py"], check=True)
    for number, words in enumerate(map(shrunk, commands(page))):
        if words[0] == "run":
            if str(words) in DONE:
                continue
            DONE.add(str(words))
            words += [f"--out=run{number}"]
            if is_planned:
                with pytest.raises(Accepted):
                    main(words)
                continue
        capsys.readouterr()
        main(words)
        assert any(capsys.readouterr()), words
