"""JEPA under three patches that differ only in how their colour changes."""

from wm_bench.experiments.on_pixels import Condition, pixel_experiment
from wm_bench.pixels.tasks import World
from wm_bench.report import article, charts, films, paired, pixels
from wm_bench.report.matrix import Matrix, models_of, solves
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.runs.rows import Rows
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs.nuisance import Patch

SWAPPED = {"grey": "stable", "stable": "grey"}
"""The control: a model that was trained under one of these is also tested under the other."""
CONTROLS = [f"tested-{other}" for other in SWAPPED.values()]
CONDITIONS = {
    name: Condition({"nuisance": name}, controls={f"tested-{other}": {"nuisance": other}})
    for name, other in SWAPPED.items()
} | {"unpredictable": Condition({"nuisance": "unpredictable"})}
ARTICLE = "JEPA in the article"
THEORY = {
    "grey": "no variance:\nnothing to keep",
    "stable": "a = 1:\nJEPA keeps it",
    "unpredictable": "a = 0:\nJEPA drops it",
}


def section(rows: Rows, world: World) -> Section:
    floors = pixels.references(rows, world.tasks.floors)
    models = models_of(rows.select(lambda cell: cell.variant not in CONTROLS))
    matrix = Matrix.by_condition(models, [*CONDITIONS], floors)
    sentences, panels, setups = [], {}, {}
    for label, line in matrix.lines.items():
        sentences.append(solves(label, line, "under the {} patch"))
        if "stable" in line:
            share = pixels.share(line["stable"])
            sentences.append(f"The stable patch takes {share:.0%} of its latent's variance.")
        cell = next(iter(models[label]))
        setup = rows.settings.changed(world.recipes.variants.get(cell.variant, {}))
        encoder = article.encoder(setup, cell.objective) if cell.objective in setup.tunings else ""
        panels[f"{label}\n{encoder}".strip()] = {**line, **floors}
        if cell.objective == "jepa":
            setups[label] = setup
    groups = matrix.groups()
    # The main rows, unless there are only variants.
    shown = {label: own for label, own in groups.items() if own.where(variant="")} or groups
    tabled, lines = (
        Matrix.by_condition(models_of(rows), [*CONDITIONS], {}).groups(),
        matrix.filled(),
    )
    if theirs := {name: article.rows(rates) for name, rates in world.published.items()}:
        panels[f"{ARTICLE}\n(no known floor)"] = theirs
        lines[ARTICLE] = [theirs[name] for name in CONDITIONS]
        tabled |= {f"{ARTICLE} (no known floor), {name}": own for name, own in theirs.items()}
    return Section(
        f"The stable token: {world.title}",
        " ".join([*sentences, pixels.floor_verdict(models, floors)]),
        "A patch in the corner, 1/324 of the frame, has no bearing on the task. JEPA scores a "
        "feature by its predictability a alone, so the theory says that a colour which never "
        "changes within an episode outranks what the task needs. Data, seeds and tasks are the "
        "same under all three patches. " + world.tasks.rule,
        [
            pixels.success_picture(panels if models else {"": floors}, corner="Condition"),
            *([_nuisances(world)] if isinstance(world, DrawnWorld) else []),
            *films.plan_videos(shown, world),
            *films.saliency_pictures(shown, world),
            pixels.probe_picture(groups),
            pixels.table(tabled | floors, world),
            paired.table(lines, [*CONDITIONS]),
            _controls(rows),
            article.table(setups),
        ],
    )


def _nuisances(world: DrawnWorld) -> Picture:
    """Three frames of one episode, and the first of another."""
    moments = [0, 0, 0, 1], [0, 10, 20, 0]
    states, renderer = world.scene.collect(2, 20, seed=4)[0][moments], world.scene.renderer()
    strips = {
        f"{name}\n{theory}": [*renderer(states, Patch(name).sample(2, 20, seed=3)[moments])]
        for name, theory in THEORY.items()
    }
    figure = charts.film(strips, ["step 0", "step 10", "step 20", "another episode"])
    return Picture("frames", figure, "The three nuisances, and what the theory says of each.")


def _controls(rows: Rows) -> Table:
    lines = {
        f"{LABELS[objective]}, trained under {name}": [
            rows.where(objective=objective, condition=name, variant=own) for own in ("", *CONTROLS)
        ]
        for objective in rows.objectives()
        for name in SWAPPED
    }
    # With their hyphens, tested-stable would be set against tested-grey, and no model has both.
    tests = [name.replace("-", " under ") for name in CONTROLS]
    columns = ["the same model under the patch of its training", *tests]
    return paired.table(lines, columns, "controls")


EXPERIMENT = pixel_experiment(
    "stable-token",
    CONDITIONS,
    section,
    lambda trial: trial.run(shown=True)[0],
    variants=lambda world: world.recipes.variants,
    objectives=("jepa",),
)
