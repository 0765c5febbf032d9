from dataclasses import replace

import pytest

from wm_bench.cell import Cell, Outcome
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.changes import Changes
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.store import Store

PUSH = EXPERIMENTS["push"]
CELL = Cell("push", PUSH.env, "grey", "Mine", "full", "", 0)


def begin(store, preset, digest, experiment=PUSH):
    manifest = Manifest(store, new=True)
    manifest.admit(experiment, preset, Changes(), ["jepa"])
    manifest.pin(experiment, {"Mine": digest})
    manifest.write()


@pytest.fixture
def store(tmp_path):
    begin(store := Store(tmp_path), "smoke", "1")
    return store


@pytest.mark.parametrize(("preset", "digest"), [("demo", "1"), ("smoke", "2")])
def test_a_snapshot_stands_in_the_way_of_a_change_unless_its_cell_failed(store, preset, digest):
    store.add_snapshot(CELL.name, 0, b"weights")
    with pytest.raises(ValueError, match="use another --out"):
        begin(store, preset, digest)
    store.add_failure(CELL, "diverged", "")
    begin(store, "smoke", "1")
    assert store.snapshots(CELL.name)[0].read_bytes() == b"weights"
    begin(store, preset, digest)
    assert store.snapshots(CELL.name) == {}


def test_only_an_objectives_own_cells_pin_its_file(store):
    for cell in (replace(CELL, objective="My_Mine"), replace(CELL, experiment="push-other")):
        store.add(cell, Outcome({"loss": 1}), "cpu")
    begin(store, "smoke", "2")
    assert Manifest(store).entries["push"]["objectives"] == {"Mine": "2"}


def test_each_world_keeps_to_settings_of_its_own(store):
    arm = PUSH.on("reacher")
    begin(store, "demo", "1", arm)
    store.add(replace(CELL, env=arm.env), Outcome({"loss": 1}), "cpu")
    begin(store, "laptop", "2")
    assert Manifest(store).settings(arm) == arm.presets["demo"]
    assert len(store.rows()) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_users_world_is_not_mixed_with_ours_of_its_name(store, order):
    changed = type("Changed", (type(PUSH.world),), {"is_ours": False})()
    first, second = [PUSH, PUSH.on(changed)][::order]
    begin(store, "smoke", "1", first)
    store.add(CELL, Outcome({"loss": 1}), "cpu")
    begin(store, "smoke", "1", first)
    with pytest.raises(ValueError, match="another version of that world"):
        begin(store, "smoke", "1", second)


def test_a_control_counts_only_with_its_cell(store):
    store.add(
        CELL,
        Outcome({"loss": 1}, details={"a": 1}, controls={"other": Outcome({"loss": 1})}),
        "cpu",
    )
    assert [*store.rows().details.values()] == [{"a": 1}, {}]
    (store.folder / "cells" / f"{CELL.name}.json").unlink()
    assert not store.rows()
