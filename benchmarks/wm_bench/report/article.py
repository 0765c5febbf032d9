"""A run's settings in words, and the article's settings and results."""

from collections.abc import Mapping, Sequence

from wm_agents.objectives.jepa import PUBLISHED_SIGREG, regulariser_of
from wm_bench.cell import Cell
from wm_bench.pixels.setups import Setup
from wm_bench.report.section import Table
from wm_bench.runs.rows import Rows
from wm_envs.frame import CELLS

ARTICLE = {
    "Frame, and patch": "252 px, 14 px",
    "Encoder": "ViT-Tiny",
    "Latent": "192",
    "Against collapse": "SIGReg, 0.09",
    "Predictor": "a Transformer of 3 frames",
    "Training": "31,000 steps of AdamW",
    "Frames in a batch": "512",
    "Plans × iterations": "300 × 30, every 25 steps",
    "Distance to the goal": "plain",
}
ENCODERS = {
    "moments": "image moments, built for Push-T",
    "pooled": "a stock CNN",
    "vit": "a stock ViT",
}


def rows(per_cents: Sequence[float]) -> Rows:
    """Of its success by seed, each of which had 100 tasks."""
    cells = (Cell("", "", "", "jepa", "reference", "", seed) for seed in range(len(per_cents)))
    return Rows({cell: {"success": per_cents[cell.seed] / 100, "tasks": 100} for cell in cells})


def table(columns: Mapping[str, Setup]) -> Table:
    """With a column for each setup's JEPA."""
    described = [*map(_describe, columns.values()), ARTICLE]
    body = [[name, *(own[name] for own in described)] for name in ARTICLE]
    caption = (
        "This run's settings, beside the article's. The article is on Push-T, takes its episodes "
        "and goals from an expert, and gives an unpredictable goal the current frame's patch. So "
        "only the pattern of the results is comparable."
    )
    return Table("settings", ["Setting", *columns, "The article"], body if columns else [], caption)


def encoder(setup: Setup, objective: str) -> str:
    kind = setup.tunings[objective].networks.encoder_kind
    return ENCODERS.get(kind, kind)


def _describe(setup: Setup) -> dict[str, str]:
    tuning, planner = setup.tunings["jepa"], setup.planner_of("jepa")
    data, networks, losses, training = tuning.data, tuning.networks, tuning.losses, tuning.training
    weight = PUBLISHED_SIGREG if losses.sigreg is None else losses.sigreg
    regularisers = {"sigreg": f"SIGReg, {weight:g}", "vicreg": "VICReg", "covariance": "covariance"}
    predictors = {
        "transformer": f"a Transformer of {networks.history} frames",
        "mlp": "an MLP",
        "motion": "an MLP that remembers motion",
    }
    values = [
        f"{data.size} px, {data.size // CELLS} px",
        encoder(setup, "jepa"),
        str(networks.latent),
        regularisers[regulariser_of(losses)],
        predictors.get(networks.predictor_kind, networks.predictor_kind),
        f"{training.steps:,} steps of {'SOAP' if training.soap else 'AdamW'}",
        str(data.window * data.batch),
        f"{planner.samples} × {planner.iterations}, every {planner.execute * planner.block} steps",
        "plain" if tuning.distance_floor is None else "weighted",
    ]
    return dict(zip(ARTICLE, values, strict=True))
