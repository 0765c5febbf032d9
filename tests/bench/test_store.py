from dataclasses import replace

import pytest

from wm_bench.cell import Cell, Outcome
from wm_bench.experiments import EXPERIMENTS
from wm_bench.store import Store

CELL = Cell("push", "", "grey", "Mine", "full", "", 0)
SMOKE, DEMO = ({"push": EXPERIMENTS["push"].presets[name]} for name in ("smoke", "demo"))


@pytest.fixture
def store(tmp_path):
    (store := Store(tmp_path)).begin("smoke", SMOKE, digests={"Mine": "1"})
    return store


@pytest.mark.parametrize(("settings", "digest"), [(DEMO, "1"), (SMOKE, "2")])
def test_a_snapshot_stands_in_the_way_of_a_change_unless_its_cell_failed(store, settings, digest):
    store.add_snapshot(CELL.name, 0, b"weights")
    with pytest.raises(ValueError, match="use another --out"):
        store.begin("", settings, digests={"Mine": digest})
    store.add_failure(CELL, "diverged", "")
    store.begin("smoke", SMOKE, digests={"Mine": "1"})
    assert store.snapshots(CELL.name) == {0: b"weights"}
    store.begin("", settings, digests={"Mine": digest})
    assert store.snapshots(CELL.name) == {}


def test_only_an_objectives_own_cells_pin_its_file(store):
    for cell in (replace(CELL, objective="My_Mine"), replace(CELL, experiment="push-traps")):
        store.add(cell, Outcome({}), "cpu")
    store.begin("smoke", SMOKE, digests={"Mine": "2"})
    assert store.experiments()["push"]["objectives"] == {"Mine": "2"}


def test_a_control_counts_only_with_its_cell(store):
    store.add(CELL, Outcome({}, details={"a": 1}, controls={"other": Outcome({})}), "cpu")
    assert [*store.rows().details.values()] == [{"a": 1}, {}]
    (store.folder / "cells" / f"{CELL.name}.json").unlink()
    assert not store.rows()
