import torch

from wm_bench.cell import Cell
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runner import run_cells
from wm_bench.store import Store


def test_a_failing_cell_is_named_and_the_others_go_on(tmp_path, capsys):
    bad, good = (
        Cell("traps", "", trap, "no-action", "reference", "", 0) for trap in ("trap-x", "trap-vae")
    )
    settings, store = {"traps": EXPERIMENTS["traps"].presets["smoke"]}, Store(tmp_path)
    assert run_cells([bad, good], settings, store, torch.device("cpu"), 1) == [bad]
    assert list(store.rows()) == [good]
    assert "unknown preset 'trap-x'" in capsys.readouterr().err
