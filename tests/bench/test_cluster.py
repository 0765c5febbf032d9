"""On a real Ray cluster of two nodes, both on this machine's loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from wm_bench.cli import main
from wm_bench.runs.store import Store

HOST = "127.0.0.2"
"""Ray would replace 127.0.0.1 with the machine's outward address."""


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def kill(node):
    """Not `ray stop`, which would end every Ray process of this user."""
    with suppress(psutil.NoSuchProcess):
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()


@pytest.fixture
def cluster(monkeypatch):
    """Its address, and the node that is not its head. Each has one core."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Even with its statistics off, Ray says so to its makers and, without this file, asks the
        # clouds' metadata servers where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "nowhere")
        monkeypatch.setenv("RAY_health_check_period_ms", "300")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        address, nodes = f"{HOST}:{(port := free_port())}", []

        def start(*flags):
            command = [Path(sys.executable).with_name("ray"), "start", "--block", *flags]
            command += [f"--node-ip-address={HOST}", "--object-store-memory=100000000"]
            environment = os.environ | {"HOME": home, "PYTHONUNBUFFERED": "1"}
            nodes.append(
                node := psutil.Popen(command, env=environment, stdout=subprocess.PIPE, cwd=home)
            )
            next(line for line in node.stdout if b"Ray runtime started" in line)
            return node

        try:
            head = [f"--port={port}", f"--temp-dir={home}", "--include-dashboard=false"]
            start("--head", "--num-cpus=1", "--num-gpus=0", *head)
            yield address, start(f"--address={address}", "--num-cpus=1", "--num-gpus=0")
        finally:
            for node in nodes:
                kill(node)
                node.stdout.close()


@pytest.mark.slow
def test_a_cluster_that_loses_a_node_gives_the_rows_of_one_worker(cluster, launch, tmp_path):
    address, second = cluster
    (file := tmp_path / "mine.py").write_text(Path(__file__).with_name("mine.py").read_text())
    command = ["run", "fingerprint", "--preset=smoke", "--seeds=3", f"--objectives={file}:Plain"]
    # Each cell waits in its training until the gate is gone, so the node is killed mid-way.
    (gate := tmp_path / "gate").touch()
    file.write_text(
        file.read_text()
        + f"""
import pathlib, time
class Plain(JEPA):
    calls = 0
    def loss(self, batch):
        self.calls += 1
        while self.calls == 30 and pathlib.Path({str(gate)!r}).exists():
            time.sleep(0.05)
        return super().loss(batch)
"""
    )
    command += ["--set", "side=1", "shares=0", "pairs.full.training.steps=60"]
    spread, alone = tmp_path / "spread", tmp_path / "alone"
    run = launch(*command, f"--ray={address}", "--snapshot-seconds=0", f"--out={spread}")
    deadline = time.monotonic() + 120
    while len([*spread.glob("snapshots/[!.]*")]) < 2:
        assert run.poll() is None, run.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not [*spread.glob("snapshots/*seed2*")], "three cells run on two cores"
    text = file.read_text()
    file.unlink()
    kill(second)
    gate.unlink()
    said = run.communicate(timeout=120)[1]
    assert run.returncode == 0, said
    assert said.count("is tried again") == said.count("goes on from a snapshot") == 1

    file.write_text(text)
    main([*command, "--workers=1", f"--out={alone}"])
    first, other = (
        {cell: own | {"train_seconds": 0} for cell, own in Store(folder).rows().metrics.items()}
        for folder in (spread, alone)
    )
    assert len(first) == 3
    assert first == other


def test_an_address_that_does_not_answer_is_refused_at_once(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["run", "modes", f"--ray={HOST}:{free_port()}", f"--out={tmp_path}"])
    assert "no Ray cluster answers at" in capsys.readouterr().err
