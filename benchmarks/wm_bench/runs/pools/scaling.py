"""Whether a Ray cluster that has no GPU now would start a node with one.

Ray tells no program which kinds of node its autoscaler may start. So we ask for a GPU, and read
what the autoscaler reports of that request.
"""

import json
import time
from typing import Any

REPORT_SECONDS = 30.0
"""An autoscaler reports every five. A cluster that says nothing for so long has none."""
POLL_SECONDS = 0.5


def provides_gpu(ray: Any, share: float, on_head: dict[str, Any], patience: float) -> bool:
    """Unless the autoscaler will start one, a node has `patience` seconds to join by itself."""
    request = ray.remote(num_cpus=1, num_gpus=share, max_calls=1)(_nothing).remote()
    answer = ray.remote(**on_head)(_autoscaler_agrees).remote(REPORT_SECONDS)
    try:
        (first,), _ = ray.wait([request, answer])
        if first == request or ray.get(answer):
            return True
        return bool(ray.wait([request], timeout=patience)[0])
    finally:
        ray.cancel(request)
        ray.cancel(answer)


def _nothing() -> None: ...


def _autoscaler_agrees(seconds: float) -> bool:
    """On the head, as a client's process cannot read the reports."""
    from ray.autoscaler.v2.utils import is_autoscaler_v2

    # The report that is being made when the request arrives may not have seen it.
    read, reports = _report_v2 if is_autoscaler_v2() else _report_v1, dict[Any, bool]()
    deadline = time.monotonic() + seconds
    while len(reports) < 3 and time.monotonic() < deadline:
        number, agrees = read()
        reports[number] = agrees
        time.sleep(POLL_SECONDS)
    return len(reports) == 3 and agrees


def _report_v1() -> tuple[Any, bool]:
    """It lists the resources of the nodes that it is starting."""
    from ray.experimental.internal_kv import _internal_kv_get

    status = json.loads(_internal_kv_get("__autoscaling_status") or "{}")
    starting = status.get("autoscaler_report", {}).get("pending_resources", {})
    return status.get("time"), starting.get("GPU", 0) > 0


def _report_v2() -> tuple[Any, bool]:
    """It lists the requests that no kind of node can meet."""
    from ray.core.generated import autoscaler_pb2
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    kind = autoscaler_pb2.GetClusterStatusReply  # type: ignore[attr-defined]
    state = kind.FromString(internal_kv_get_gcs_client().get_cluster_status()).autoscaling_state
    refused = any("GPU" in own.resources_bundle for own in state.infeasible_resource_requests)
    return state.last_seen_cluster_resource_state_version, not refused
