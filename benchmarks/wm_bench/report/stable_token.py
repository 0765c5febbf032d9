"""The section of `stable-token`: our seeds beside the article's, the controls, and why."""

import gymnasium as gym
import numpy as np

from wm_bench.report import charts, evidence, paired, pixels
from wm_bench.report.section import LABELS, Picture, Section, Table, listed
from wm_bench.rows import Rows
from wm_bench.studies import push_control
from wm_envs.nuisance import NUISANCES
from wm_envs.push import collect

THEORY = {
    "grey": "no variance:\nnothing to keep",
    "stable": "a = 1:\nJEPA keeps it",
    "unpredictable": "a = 0:\nJEPA drops it",
}
PUBLISHED = {
    "grey": dict(enumerate([85.0, 88, 87, 83, 69, 57, 87, 86, 75, 73])),
    "stable": dict(enumerate([1.0, 0, 0, 3, 1, 3, 1, 1, 1, 0])),
    "unpredictable": dict(enumerate([63.0, 77, 74, 64, 69, 69, 63, 51, 74, 73])),
}
"""The article's success on each of its seeds, in per cent (huguesva/jepa-stable-token-failure)."""
SET_UPS = Table(
    ["", "The preset laptop", "The article"],
    [
        ["Frame, and patch", "36 px, 2 px", "252 px, 14 px"],
        ["Encoder", "image moments and an MLP", "ViT-Tiny"],
        ["Latent, and SIGReg's weight", "8, 0.008", "192, 0.09"],
        ["Predictor", "an MLP of one frame", "a Transformer of three"],
        ["Actions are let in", "after a third of the steps", "from a weight of 0"],
        ["Training", "7,000 steps of SOAP, on a CPU", "31,000 of AdamW, on a GPU"],
        ["Episodes, and goals", "from a scripted policy", "from an expert"],
        ["Plans × iterations", "160 × 10, every 5 steps", "300 × 30, every 25"],
        ["An unpredictable goal's patch", "a new colour", "the current frame's"],
    ],
    "What differs between the two set-ups. Only the pattern of the results is comparable.",
)


def _frames(nuisance: str) -> list[np.ndarray]:
    """Three frames of one episode, and the first of another."""
    env = gym.make(f"wm_envs:{push_control.ENV_ID}", nuisance=nuisance)
    poses, actions = collect(1, 20, seed=4)
    frames = [env.reset(seed=3, options={"state": poses[0, 0, :5]})[0]["pixels"]]
    frames += [env.step(action)[0]["pixels"] for action in actions[0]]
    return [*frames[::10], env.reset(seed=9)[0]["pixels"]]


def _controls(rows: Rows) -> list[Table]:
    body = []
    for objective in rows.objectives():
        for trained, tested in [("grey", "stable"), ("stable", "grey")]:
            own = rows.where(objective=objective, condition=trained)
            main, control = own.where(variant=""), own.where(variant=f"tested-{tested}")
            if control:
                lost = paired.describe(paired.points_lost(control, main))
                label = f"{LABELS[objective]}, {trained}"
                body.append([label, paired.percent(main), tested, paired.percent(control), lost])
    header = ["Trained under", "Success", "Then tested under", "Success", "Points lost"]
    caption = "The controls: the same model and tasks, under the other patch. "
    return [Table(header, body, caption + paired.METHOD)] if body else []


def section(rows: Rows) -> Section:
    groups: dict[str, Rows] = {}
    sentences, tables, panels = [], [], {}
    main = rows.where(variant="")
    for objective in main.objectives():
        label, own = LABELS[objective], main.where(objective=objective)
        runs = {name: own.where(condition=name) for name in own.present("condition", NUISANCES)}
        groups |= {f"{label}, {name}": run for name, run in runs.items()}
        rates = [f"{run.mean('success'):.0%} under the {name} patch" for name, run in runs.items()]
        sentences.append(f"{label} solves {listed(rates)}.")
        if "stable" in runs:
            share = runs["stable"].mean("patch_share")
            sentences.append(f"The stable patch takes {share:.0%} of its latent's variance.")
        panels[f"{label}, here"] = by_seed = {
            name: {seed: 100 * rate for seed, rate in run.by_seed("success").items()}
            for name, run in runs.items()
        }
        tables.append(paired.seed_table(by_seed, f"{label}'s success here, in per cent."))
    frames = charts.film(
        {f"{name}\n{THEORY[name]}": _frames(name) for name in NUISANCES},
        ["step 0", "step 10", "step 20", "another episode"],
    )
    pairs = charts.pairs(panels | {"JEPA, in the article": PUBLISHED}, "tasks solved (%)")
    return Section(
        "The stable token",
        " ".join(sentences),
        "A patch in the corner, 1/324 of the frame, has no bearing on the task. JEPA scores a "
        "feature by its predictability a alone, so the theory says that a colour which never "
        "changes within an episode outranks the block. Data, seeds and tasks are the same under "
        "all three patches. " + pixels.SUCCESS_RULE,
        [
            Picture("pairs", pairs, "A bar is the mean, and a line joins one seed's models."),
            Picture("frames", frames, "The three nuisances, and what the theory says of each."),
            *evidence.plan_videos(groups),
            *evidence.saliency_pictures(groups),
            pixels.probe_picture(groups),
            *tables,
            paired.seed_table(PUBLISHED, "JEPA's success in the article, on 100 tasks a seed."),
            SET_UPS,
            *_controls(rows),
            pixels.success_picture(groups),
            pixels.table(groups),
        ],
    )
