"""A Ray cluster with no GPU at present. Its autoscaler is played by reports of the true format."""

import json
import sys
from itertools import count
from unittest.mock import MagicMock

import pytest
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply

from wm_bench.api import run as run_module
from wm_bench.cell import Cell
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.pools import cluster, scaling


def reports_v1(monkeypatch, agrees):
    def status(number):
        starting = {"GPU": 1} if agrees and number > 1 else {"CPU": 4}
        return json.dumps({"time": number, "autoscaler_report": {"pending_resources": starting}})

    told = map(status, count())
    monkeypatch.setattr("ray.experimental.internal_kv._internal_kv_get", lambda key: next(told))


def reports_v2(monkeypatch, agrees):
    def status(number):
        refused = [] if agrees or number < 2 else [{"resources_bundle": {"GPU": 1}}]
        state = {"last_seen_cluster_resource_state_version": number}
        reply = GetClusterStatusReply(
            autoscaling_state=state | {"infeasible_resource_requests": refused}
        )
        return reply.SerializeToString()

    client = MagicMock(get_cluster_status=map(status, count()).__next__)
    monkeypatch.setattr("ray.experimental.internal_kv.internal_kv_get_gcs_client", lambda: client)


@pytest.mark.parametrize("agrees", [True, False])
@pytest.mark.parametrize("reports", [reports_v1, reports_v2])
def test_the_autoscaler_is_believed_once_it_has_seen_the_request(reports, agrees, monkeypatch):
    reports(monkeypatch, agrees)
    monkeypatch.setattr("ray.autoscaler.v2.utils.is_autoscaler_v2", lambda: reports is reports_v2)
    monkeypatch.setattr(scaling, "POLL_SECONDS", 0)
    assert scaling._autoscaler_agrees(60) == agrees


def placed(monkeypatch, experiment, device, scales):
    """Where a cell goes, and how often the cluster was asked for a GPU."""
    ray, asked = MagicMock(cluster_resources=lambda: {"CPU": 2}), MagicMock(return_value=scales)
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr(cluster, "require", lambda *names: ray)
    monkeypatch.setattr(cluster, "provides_gpu", asked)
    cell = Cell(experiment, EXPERIMENTS[experiment].env, "grey", "jepa", "full", "", 0)
    _, placement = run_module._pool([cell], "laptop", device, None, "auto", 1)
    return placement.of(cell).type, asked.call_count


@pytest.mark.parametrize(
    ("experiment", "device", "scales", "wanted"),
    [
        ("push", "auto", True, ("cuda", 1)),
        ("push", "cuda", True, ("cuda", 1)),
        ("push", "auto", False, ("cpu", 1)),
        ("push", "cpu", True, ("cpu", 0)),
        ("modes", "auto", True, ("cpu", 0)),
    ],
)
def test_a_cluster_that_can_add_a_gpu_has_one(experiment, device, scales, wanted, monkeypatch):
    assert placed(monkeypatch, experiment, device, scales) == wanted


def test_cuda_is_refused_if_no_node_will_come(monkeypatch):
    with pytest.raises(ValueError, match="no autoscaler starts a node"):
        placed(monkeypatch, "push", "cuda", False)
