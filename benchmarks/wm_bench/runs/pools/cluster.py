"""A Ray cluster. Its nodes need our dependencies, but neither our code nor the run's folder."""

import logging
import pickle
import socket
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import torch

from wm_bench.given.helpers import OURS
from wm_bench.given.signals import own_handlers
from wm_bench.runs.jobs import Done, Event, Failed, Job, work
from wm_bench.runs.pools import PATIENCE
from wm_bench.runs.pools.scaling import provides_gpu
from wm_envs.extras import require

QUEUED = 1000
"""Jobs that Ray is shown at once, unless a number is given. An autoscaler goes by them."""
CONNECT_SECONDS = 10
JOIN_SECONDS = 30
"""For a node with a GPU that was asked for, and that no autoscaler starts."""


class Cluster:
    """A job takes one core, and on CUDA `gpus` of a GPU. `auto` is CUDA if it has or adds one."""

    def __init__(self, address: str, device: str, gpus: float, size: int | None) -> None:
        self.ray = ray = require("ray", "ray")
        _reach(address)
        code = {"py_modules": [*map(import_module, OURS)], "excludes": ["__pycache__"]}
        try:
            with own_handlers():  # Ray would have SIGTERM exit at once.
                ray.init(
                    address, runtime_env=code, log_to_driver=False, logging_level=logging.ERROR
                )
        except RuntimeError as error:  # Such as another version of Python or of Ray.
            raise ConnectionError(f"cannot use the Ray cluster at {address}: {error}") from None
        # On the head, as that is the one node that a cluster cannot outlive.
        on_head = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}}
        has_gpu = device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0
        if device != "cpu" and not has_gpu:
            print("the cluster has no GPU now; asking whether it can add one", file=sys.stderr)
            patience = JOIN_SECONDS if device == "cuda" else 0
            if has_gpu := provides_gpu(ray, gpus, on_head, patience):
                print("it can, so the cells for a GPU wait for their nodes", file=sys.stderr)
        self.device = torch.device("cuda" if has_gpu else "cpu")
        if device == "cuda" and not has_gpu:
            self.close()
            raise ValueError(
                f"device 'cuda' was asked for, but the cluster at {address} has no GPU, and no "
                "autoscaler starts a node with one"
            )
        self.size = size or QUEUED
        # The runner tries a lost job again itself, from its newest snapshots.
        self.tasks = {
            "cpu": ray.remote(num_cpus=1, num_gpus=0, max_retries=0)(_work),
            # A new process for each, as an error leaves CUDA unusable in its own.
            "cuda": ray.remote(num_cpus=1, num_gpus=gpus, max_retries=0, max_calls=1)(_work),
        }
        self.mail = require("ray.util.queue", "ray").Queue(actor_options=on_head)
        self.running: dict[Any, str] = {}

    def submit(self, job: Job) -> None:
        self.running[self.tasks[job.device.type].remote(job, self.mail)] = job.name

    def events(self) -> Iterator[tuple[str, Event]]:
        ray = self.ray
        ended, _ = ray.wait([*self.running], timeout=PATIENCE)
        try:
            letters = self.mail.get_nowait_batch(self.mail.qsize())
        except ray.exceptions.RayError as error:
            raise ConnectionError(f"the cluster's head is gone: {error}") from None
        for name, event in map(pickle.loads, letters):
            if name in self.running.values():
                yield name, event
        for result in ended:
            try:
                event = ray.get(result)
            except ray.exceptions.RayError as error:
                event = Failed(f"Ray lost it ({type(error).__name__})", str(error), lost=True)
            yield self.running.pop(result), event

    def close(self) -> None:
        self.ray.shutdown()


def _reach(address: str) -> None:
    """Ray itself would try for minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.port:
        try:
            socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
        except OSError as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None
    elif address != "auto":
        raise ValueError(f"--ray takes auto, HOST:PORT or ray://HOST:PORT, got {address!r}")


def _work(job: Job, mail: Any) -> Done | Failed:
    def tell(event: Event) -> None:
        # As bytes, which spares the queue's process the import of PyTorch. `mail.put` would wait
        # in `ray.get`, during which Ray gives this job's core to one more job.
        mail.actor.put_nowait.remote(pickle.dumps((job.name, event))).future().result()

    return work(job, tell)
