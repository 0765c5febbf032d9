"""Any table of models under conditions: their success, and what their latents kept."""

from collections.abc import Mapping, Sequence

from wm_bench.pixels.tasks import World
from wm_bench.report import charts, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.runs.rows import Rows


def section(rows: Rows, world: World) -> Section:
    models, floors = models_of(rows), pixels.references(rows, world.tasks.floors)
    conditions = sorted({cell.condition for cell in rows}, key=lambda name: (name != "grey", name))
    cells = {
        (label, name): own.where(condition=name)
        for label, own in models.items()
        for name in own.present("condition", conditions)
    }
    worst = []
    for label in models:
        rate, name = min((cells[key].mean("success"), key[1]) for key in cells if key[0] == label)
        worst.append(f"{label} {rate:.0%} ({name})")
    said = [f"Tasks solved in the worst case: {listed(worst)}."] if worst else []
    best = {label: own.where(condition="grey") for label, own in models.items()}
    groups = {f"{label}, {name}": own for (label, name), own in cells.items()}
    return Section(
        f"{next(iter(rows)).experiment.capitalize()}: {world.title}",
        " ".join([*said, pixels.floor_sentence(floors), *pixels.floor_caveat(best, floors)]),
        f"Each model trains and plans under each condition. {world.tasks.rule}",
        [*blocks(models, conditions, floors), pixels.probe_picture(groups)] if models else [],
    )


def models_of(rows: Rows) -> dict[str, Rows]:
    """Each objective in each of its variants, by a label."""
    found = {}
    for objective in rows.objectives():
        own = rows.where(objective=objective)
        for variant in sorted({cell.variant for cell in own}):
            found[", ".join(filter(None, [LABELS[objective], variant]))] = own.where(
                variant=variant
            )
    return found


def blocks(
    models: Mapping[str, Rows], conditions: Sequence[str], floors: Mapping[str, Rows]
) -> list[Picture | Table]:
    columns = [name.replace("-", "\n") for name in conditions]
    cells = [[own.where(condition=name) for name in conditions] for own in models.values()]
    success = [[own.mean("success") for own in line] for line in cells]
    success += [[own.mean("success")] * len(conditions) for own in floors.values()]
    shares = [[pixels.share(own) for own in line] for line in cells]
    lost = [
        [label, *(paired.describe(paired.points_lost(own, line[0])) for own in line[1:])]
        for label, line in zip(models, cells, strict=True)
    ]
    found: list[Picture | Table] = [
        Picture(
            "success",
            charts.grid([*models, *floors], columns, success),
            "The share of the tasks solved under each condition.",
        ),
        Picture(
            "shares",
            charts.grid([*models], columns, shares),
            "The nuisance's share of the latent's variance.",
        ),
    ]
    if len(conditions) > 1:
        caption = f"Points of success lost against {conditions[0]}. {paired.METHOD}"
        found.append(Table(["", *conditions[1:]], lost, caption))
    return found
