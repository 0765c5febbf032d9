"""A size that cannot run is refused before any work."""

import json
from dataclasses import fields

import pytest

import wm_bench
from wm_bench.audits.settings import AuditSettings
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs import limits
from wm_bench.scoring import score


class Still:
    def encode(self, frames):
        pytest.fail("the work began")

    predict = encode


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_whole_number_has_a_limit_that_the_presets_keep(experiment):
    names = [own.name for own in fields(AuditSettings) if own.type is int]
    for preset in EXPERIMENTS[experiment].presets:
        listed = wm_bench.settings(experiment, preset=preset)
        for name, value in zip(listed.name, map(json.loads, listed.value), strict=True):
            limits.check(name, value)
            whole = {*map(type, value if isinstance(value, list) else [value])} == {int}
            if whole and not isinstance(value, float) and not is_real(experiment, name):
                names.append(name)
    assert [name for name in names if not limits.most(name)] == []


def is_real(experiment, path):
    """Whether the setting is declared as a float, though its value is whole."""
    *groups, name = path.split(".")
    group = EXPERIMENTS[experiment].presets["laptop"]
    if not hasattr(group, path.partition(".")[0]):
        group = group.tunings["jepa"]
    for each in groups:
        group = group[each] if isinstance(group, dict) else getattr(group, each)
    return "float" in str(next(own.type for own in fields(group) if own.name == name))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: wm_bench.train(set={"tunings.jepa.networks.latent": 10**8}), "4,096 at most"),
        (lambda: wm_bench.train(set={"tunings.jepa.networks.encoder": [8, 10**8]}), "at most"),
        (lambda: wm_bench.train(set={"data.batch": 10**5, "data.size": 3600}), "GB of memory"),
        (lambda: wm_bench.run("modes", sweep={"latent": [2, 10**8]}), "latent may be"),
        (lambda: wm_bench.run("push", set={"tasks": 10**6, "planner.samples": 10**5}), "GB of"),
        (lambda: wm_bench.audit(Still(), set={"scenes": 10**9}), "scenes may be 1,000,000"),
        (lambda: wm_bench.audit(Still(), tasks=10**9), "tasks may be"),
        (lambda: score(Still(), planner={"samples": 10**9}), "planner.samples may be"),
        (lambda: score(Still(), probe_scenes=10**9), "probe_scenes may be"),
        (lambda: wm_bench.evaluate(wm_bench.train(preset="smoke"), tasks=10**9), "tasks may be"),
    ],
)
def test_a_size_beyond_reach_is_refused(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=cause):
        call()
    assert not any(tmp_path.iterdir())
