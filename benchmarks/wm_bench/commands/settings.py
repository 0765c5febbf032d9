"""`wm-bench settings`"""

import wm_bench
from wm_bench.commands.flags import Repeated, joined


def settings(
    experiment: str,
    /,
    world: str | None = None,
    world_option: Repeated = (),
    objectives: tuple[str, ...] = (),
    preset: str = "laptop",
) -> None:
    """List all that --set and --sweep can change in an experiment, with values and meanings.

    Args:
        experiment: As for `run`.
        world: As for `run`.
        world_option: As for `run`.
        objectives: Whose settings to list, as for `run`; by default the experiment's own.
        preset: Whose values to show.
    """
    rows = wm_bench.settings(**joined(locals(), "world_option"))
    # One line each, so that grep finds a whole entry.
    assigned = rows["name"] + " = " + rows["value"]
    for text, meaning in zip(assigned, rows["meaning"], strict=True):
        print(f"{text:{assigned.str.len().max()}}  {meaning}".rstrip())
