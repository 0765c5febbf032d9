"""How each earlier format of a run's folder becomes today's. Nothing on the disk is changed.

1  had the details within cells/, where `Store` still looks for them
2  had one world, and recorded every objective's tuning, but no conditions, variants or form
3  held the data and the training once for all objectives, with each one's departures apart, and
   gave cells and snapshots a digest in place of their settings
"""

import math
from typing import Any

from wm_bench.runs.store import Store

FORMAT_VERSION = 4
Json = dict[str, Any]


def entries(manifest: Json, store: Store) -> dict[str, Json]:
    """Those of a run.json. A part of an earlier format has `earlier`, and takes no more cells."""
    version: Any = manifest.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{store.folder / 'run.json'} has run format {version}; this release reads up to "
            f"{FORMAT_VERSION}"
        )
    found = manifest["experiments"]
    if version < 3 and "push" in found:
        # It once trained the simplified forms, with neither windows of their own nor weights.
        settings = found["push"]["settings"]
        windows = [own.get("window") for own in settings["tunings"].values()]
        signs = any([settings.get("distance_floor"), *windows])
        settings["full"] = signs and not store.has_work("push_grey_[^_]+_simplified")
    if version < 4:
        for entry in found.values():
            settings = entry["settings"]
            entry["earlier"] = {"settings": settings}
            if "tunings" in settings:
                entry["settings"] = tunings_apart(settings)
                entry["caveat"] = _blind_start(settings)
    return found


def tunings_apart(settings: Json) -> Json:
    """From the settings on pixels of format 3 to those of format 4."""
    moved = ("data", "training", "full", "refit_steps", "distance_floor", "error_batches")
    shared = {name: settings[name] for name in moved if name in settings}
    kept = {n: own for n, own in settings.items() if n not in (*moved, "conditions", "variants")}
    tunings = {}
    for name, own in settings["tunings"].items():
        data, training = shared["data"], shared["training"]
        window = own.get("window") or data["window"]
        batch = data["window"] * (own.get("batch") or data["batch"]) // window
        steps = math.ceil(own.get("pace", 1) * training["steps"])
        rate = own.get("learning_rate") or training["learning_rate"]
        tunings[name] = shared | {
            "data": data | {"window": window, "batch": batch},
            "networks": own["networks"],
            "losses": own["losses"],
            "training": training | {"steps": steps, "learning_rate": rate},
        }
    if "retentions" in kept:
        kept.setdefault("matched", False)
    return kept | {"tunings": tunings}


def _blind_start(settings: Json) -> str:
    """A device that favoured the result, and that the report must own up to."""
    usual = settings["training"].get("blind", 0)
    tuned = [own.get("blind") for own in settings["tunings"].values()]
    if share := max(usual if own is None else own for own in tuned or [None]):
        return f"This run has a blind start: no actions for the first {share:.0%} of training."
    return ""


def is_earlier(made_with: Json) -> bool:
    """Whether a cell has a digest in place of its settings, or not even that."""
    return not isinstance(made_with.get("settings"), dict)
