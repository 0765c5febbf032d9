"""Five objectives trained from pixels under the grey patch, planning to goal images."""

from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.experiment import Experiment
from wm_bench.report import pixels
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.rows import Rows
from wm_bench.studies import push, push_control


def section(rows: Rows) -> Section:
    groups = {
        LABELS[objective]: rows.where(objective=objective)
        for objective in rows.present("objective", [*OBJECTIVE_NAMES, "random", "oracle"])
    }
    ranked = sorted(groups, key=lambda label: -groups[label].mean("success"))
    rates = [f"{label} {groups[label].mean('success'):.0%}" for label in ranked]
    return Section(
        "Pushing from pixels",
        f"Tasks solved: {listed(rates)}.",
        "Every objective trains the same encoder and predictor on the same frames, for the same "
        "number of steps. The oracle is the same planner on the true simulator. "
        + pixels.SUCCESS_RULE,
        [pixels.success_picture(groups), pixels.probe_picture(groups), pixels.table(groups)],
    )


EXPERIMENT = Experiment(
    "push",
    push_control.ENV_ID,
    ("grey",),
    push.PRESETS,
    push.form,
    push.run,
    section,
    references=("random", "oracle"),
)
