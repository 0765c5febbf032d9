"""JEPA under three patches that differ only in how their colour changes."""

from collections.abc import Mapping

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
CONDITIONS = {
    name: Condition({"nuisance": name}, controls={f"tested-{other}": {"nuisance": other}})
    for name, other in SWAPPED.items()
} | {"unpredictable": Condition({"nuisance": "unpredictable"})}
THEORY = {
    "grey": "no variance:\nnothing to keep",
    "stable": "a = 1:\nJEPA keeps it",
    "unpredictable": "a = 0:\nJEPA drops it",
}


def section(rows: Rows, world: World) -> Section:
    floors = pixels.references(rows, world.tasks.floors)
    models = models_of(rows.select(lambda cell: not cell.variant.startswith("tested-")))
    matrix, beside = Matrix.by_condition(models, [*CONDITIONS], floors), _by_seed(floors)
    sentences, tables, panels, setups = [], [], {}, {}
    for label, line in matrix.lines.items():
        sentences.append(solves(label, line, "under the {} patch"))
        if "stable" in line:
            share = pixels.share(line["stable"])
            sentences.append(f"The stable patch takes {share:.0%} of its latent's variance.")
        cell, rates = next(iter(models[label])), _by_seed(line)
        setup = rows.settings.changed(world.recipes.variants.get(cell.variant, {}))
        is_ours = cell.objective in setup.tunings
        panels[f"{label}\n{article.encoder(setup, cell.objective)}" if is_ours else label] = rates
        tables.append(paired.seed_table(rates, f"{label}'s success, in per cent.", beside))
        if cell.objective == "jepa":
            setups[label] = setup
    groups = matrix.groups()
    # The main rows, unless there are only variants.
    shown = {label: own for label, own in groups.items() if own.where(variant="")} or groups
    published = {name: dict(enumerate(rates)) for name, rates in world.published.items()}
    if published:
        caption = "JEPA's success in the article, on 100 tasks of its own. We know no floor for it."
        tables.append(paired.seed_table(published, caption))
    reference = {"JEPA, in the article": published} if published else {}
    pairs = charts.pairs(panels, "tasks solved (%)", pixels.levels(floors), reference)
    caption = "A bar is the mean, and a line joins one seed's models. A dashed line is a floor."
    return Section(
        f"The stable token: {world.title}",
        " ".join([*sentences, pixels.floor_verdict(models, floors)]),
        "A patch in the corner, 1/324 of the frame, has no bearing on the task. JEPA scores a "
        "feature by its predictability a alone, so the theory says that a colour which never "
        "changes within an episode outranks what the task needs. Data, seeds and tasks are the "
        "same under all three patches. " + world.tasks.rule,
        [
            *([Picture("pairs", pairs, caption)] if panels else []),
            *([_nuisances(world)] if isinstance(world, DrawnWorld) else []),
            *films.plan_videos(shown, world),
            *films.saliency_pictures(shown, world),
            pixels.probe_picture(groups),
            *tables,
            *article.tables(setups),
            *_controls(rows, floors),
            pixels.success_picture(groups | floors),
            pixels.table(groups | floors, world),
        ],
    )


def _by_seed(groups: Mapping[str, Rows]) -> dict[str, dict[int, float]]:
    """Each one's success in per cent."""
    return {
        name: {seed: 100 * rate for seed, rate in own.by_seed("success").items()}
        for name, own in groups.items()
    }


def _nuisances(world: DrawnWorld) -> Picture:
    """Three frames of one episode, and the first of another."""
    moments = [0, 0, 0, 1], [0, 10, 20, 0]
    states, renderer = world.scene.collect(2, 20, seed=4)[0][moments], world.scene.renderer()
    strips = {
        f"{name}\n{theory}": renderer(states, Patch(name).sample(2, 20, seed=3)[moments])
        for name, theory in THEORY.items()
    }
    figure = charts.film(strips, ["step 0", "step 10", "step 20", "another episode"])
    return Picture("frames", figure, "The three nuisances, and what the theory says of each.")


def _controls(rows: Rows, floors: Mapping[str, Rows]) -> list[Table]:
    body = []
    for objective in rows.objectives():
        for trained, tested in SWAPPED.items():
            own = rows.where(objective=objective, condition=trained)
            main, control = own.where(variant=""), own.where(variant=f"tested-{tested}")
            if control:
                lost = paired.describe(paired.points_lost(control, main))
                label = f"{LABELS[objective]}, {trained}"
                body.append([label, paired.percent(main), tested, paired.percent(control), lost])
    header = ["Trained under", "Success", "Then tested under", "Success", "Points lost"]
    caption = "The controls: the same model and tasks, under the other patch. " + paired.METHOD
    below = [[label, paired.percent(own), "", "", ""] for label, own in floors.items()]
    return [Table(header, body + below, caption)] if body else []


EXPERIMENT = pixel_experiment(
    "stable-token",
    CONDITIONS,
    section,
    lambda trial: trial.run(shown=True)[0],
    variants=lambda world: world.recipes.variants,
    objectives=("jepa",),
)
