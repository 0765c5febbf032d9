"""A part of a run in which settings were swept, with the swept values side by side."""

from collections import defaultdict
from dataclasses import replace

from wm_bench.cell import HEADLINE_METRICS, Cell
from wm_bench.report import pixels
from wm_bench.report.entries import number
from wm_bench.report.matrix import Matrix
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.report.text import listed
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows, in_order

MOST_LINES = 60
"""Beyond this, a line of the table is a mean over the conditions."""
UNSWEPT = "not swept"


def section_of(experiment: Experiment, rows: Rows) -> Section:
    """The experiment's own, which takes each swept model for an objective apart, and a table."""
    if not (values := sorted({cell.swept for cell in rows} - {""}, key=in_order)):
        return experiment.section(rows)
    blocks = _side_by_side(experiment, rows, values)
    said = f"Swept: {listed(values)}."
    if not (kept := rows.select(lambda cell: not (cell.swept and cell.form == "reference"))):
        return Section(experiment.name, said, "", blocks)
    paths = {word.partition("=")[0] for value in values for word in value.split()}
    brief = len({path.rpartition(".")[2] for path in paths}) == len(paths)
    section = experiment.section(_lent(experiment, kept).renamed(lambda cell: _apart(cell, brief)))
    return replace(section, blocks=[*blocks, *section.blocks])


def _lent(experiment: Experiment, rows: Rows) -> Rows:
    """A cell that some swept settings have no bearing on, such as grey, joins each swept model."""
    origins, trained = dict[Cell, Cell](), rows.trained()
    ignored = {name: experiment.ignored(name) for name in {cell.condition for cell in trained}}
    swept = defaultdict(set)
    for cell in trained:
        if cell.swept or not ignored[cell.condition]:
            swept[cell.unswept.kind].add(cell.swept)
    for cell in rows:
        homes = [cell.swept]
        if cell in trained.metrics and (idle := ignored[cell.condition]):
            bearing = {
                own: " ".join(word for word in own.split() if word.partition("=")[0] not in idle)
                for own in swept[cell.unswept.kind]
            }
            homes = [own for own in sorted(bearing) if bearing[own] == cell.swept] or homes
        origins |= {cell.unswept.joined(own): cell for own in homes}
    return rows.copied(origins)


def _apart(cell: Cell, brief: bool) -> Cell:
    """If `brief`, a setting goes by the last part of its path."""
    if not cell.swept:
        return cell
    pairs = (word.partition("=") for word in cell.swept.split())
    words = [f"{path.rpartition('.')[2] if brief else path}={value}" for path, _, value in pairs]
    return replace(cell.unswept, objective=f"{LABELS[cell.objective]} ({', '.join(words)})")


def _side_by_side(experiment: Experiment, rows: Rows, values: list[str]) -> list[Picture | Table]:
    metric = next(name for name in HEADLINE_METRICS if rows.having(name))
    trained = rows.select(lambda cell: bool(cell.swept) or cell.form != "reference").having(metric)
    if metric == "success":
        trained = trained.trained()
    columns = values if all(cell.swept for cell in trained) else [*values, UNSWEPT]
    each = len({replace(cell.unswept, seed=0) for cell in trained}) <= MOST_LINES
    two_forms = {cell.objective for cell in trained if cell.form == "linear"}
    groups: dict[str, dict[str, set[Cell]]] = {}
    for cell in trained:
        form = cell.form if cell.objective in two_forms else ""
        words = [LABELS[cell.objective], form, cell.unswept.variant, cell.condition if each else ""]
        line = groups.setdefault(", ".join(filter(None, words)), {})
        line.setdefault(cell.swept or UNSWEPT, set()).add(cell)
    series = {
        label: {name: rows.select(line[name].__contains__) for name in columns if name in line}
        for label, line in sorted(groups.items())
    }
    if metric == "success":
        floors = pixels.references(rows, experiment.floors)
        return Matrix(series, columns, floors).curves("swept")
    body = [
        [label, *(number(line.get(name, Rows({})).mean(metric), ".4g") for name in columns)]
        for label, line in series.items()
    ]
    return [Table("swept", ["Model", *columns], body, f"The mean {metric} at each swept value.")]
