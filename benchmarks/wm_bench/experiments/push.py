"""The leaderboard: five full objectives trained from pixels, planning to goal images."""

from dataclasses import replace

from wm_bench.experiment import Experiment
from wm_bench.report import pixels
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control, push_presets

REFERENCES = ("random", "walk", "oracle")


def section(rows: Rows) -> Section:
    groups = {
        LABELS[objective]: rows.where(objective=objective)
        for objective in [*rows.objectives(), *rows.present("objective", REFERENCES)]
    }
    ranked = sorted(groups, key=lambda label: -groups[label].mean("success"))
    rates = [f"{label} {groups[label].mean('success'):.0%}" for label in ranked]
    return Section(
        "Pushing from pixels",
        f"Tasks solved: {listed(rates)}.",
        "Every objective trains the same kind of encoder on the same frames. Walk heads straight "
        "for the pusher's goal, and the oracle is the same planner on the true simulator. "
        + pixels.SUCCESS_RULE,
        [
            pixels.success_picture(groups),
            pixels.probe_picture(groups),
            pixels.table(groups),
            *pixels.loss_pictures(groups),
        ],
    )


_CURRENT = Experiment(
    "push",
    push_control.ENV_ID,
    ("grey",),
    push_presets.FULL,
    lambda objective: "full",
    push.run,
    section,
    references=REFERENCES,
)
# Before it had the full forms, it trained as `stable-token` does.
EXPERIMENT = replace(
    _CURRENT, earlier=replace(_CURRENT, presets=push_presets.PRESETS, form=push.form)
)
