"""The page of `wm-bench spectrum`: what each objective keeps of a log, and the log's modes."""

import base64
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from wm_bench.log_spectrum.analysis import Analysis
from wm_bench.log_spectrum.retained import DROPPED, KEPT, Retained
from wm_bench.report import charts
from wm_bench.report.html import MARK, Part, beside, write_page
from wm_bench.report.lettering import plain
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.report.text import printable
from wm_envs.datasets.frames import Frame
from wm_envs.datasets.names import counted

PAGE = "report.html"
FIGURES = ("retained-columns", "retained-pixels", "spectrum-modes")
CHARTED, LISTED = 24, 256
"""The most columns in the chart, and in the table."""
MOST_NINES = 6


def earlier_files(folder: Path) -> list[Path]:
    """An earlier page's figures in `folder`. Any other file under one of our names is refused."""
    page = folder / PAGE
    for each in (folder, beside(page, "figures"), beside(page, "tables")):
        if each.exists() and not each.is_dir():
            raise FileExistsError(f"{each} is not a folder; choose another with --out")
    text = page.read_bytes() if page.exists() else b""
    ours = {page: MARK.encode() in text and b'<section id="retained">' in text}
    for name in FIGURES:
        png, pdf = (beside(page, "figures") / f"{name}.{kind}" for kind in ("png", "pdf"))
        # A page holds a copy of each of its figures.
        ours[png] = png.exists() and b'base64,%s"' % base64.b64encode(png.read_bytes()) in text
        ours[pdf] = pdf.exists() and ours[png] and b"Matplotlib" in pdf.read_bytes()
    for path, is_ours in ours.items():
        if path.exists() and not is_ours:
            raise FileExistsError(
                f"{path} is not from wm-bench spectrum, so it stays; use another --out"
            )
    return [path for path in ours if path != page and path.exists()]


def write(analysis: Analysis, folder: Path) -> None:
    parts = [
        Part("retained", _retained(analysis.retained), _settings(analysis.retained)),
        Part("spectrum", _spectrum(analysis)),
        Part("read", _read(analysis)),
    ]
    for path in earlier_files(folder):
        path.unlink()
    name = printable(analysis.log.path.resolve().name)
    write_page(parts, folder / PAGE, f"What a world model would keep of {name}")


def _settings(retained: Retained) -> str:
    weights = retained.weights
    units = "standardised columns" if retained.log.scale else "the log's own units"
    return (
        f"k = {retained.latent} · σ² = {weights.sigma2:g} · β = {weights.beta:g} · "
        f"λ = {weights.lam:g} · {units}"
    )


def _retained(retained: Retained) -> Section:
    frame, sentences, count = retained.log.frame, retained.sentences("“{}”"), len(retained.columns)
    unit, labels = retained.unit, [LABELS[name] for name in retained.shares]

    def caption(shown: int) -> str:
        text = f"The R² of each {unit} on what each objective keeps."
        if shown < count:
            text += f" These are the {shown} of {count:,} that some objective keeps best."
        return text

    rows = retained.shown(CHARTED)
    shares = np.column_stack([*retained.shares.values()])
    shares[retained.variance == 0] = np.nan
    chart = charts.grid(
        [retained.label(row) for row in rows],
        [label.replace(" ", "\n") for label in labels],
        shares[rows].tolist(),
        cell_width=0.95,
    )
    blocks: list[Picture | Table] = [Picture("columns", chart, caption(len(rows)))]
    if frame:
        text = "The R² of each pixel on what each objective keeps. Grey pixels never change."
        blocks.insert(0, Picture("pixels", _pixels(retained, frame), text))
    said = [[sentence] for sentence in sentences.values()]
    rule = f"Dropped means an R² below {DROPPED}, and kept means at least {KEPT}."
    blocks.append(Table("words", ["In words"], said, rule))
    header, *body = retained.table(LISTED)
    blocks.append(Table("columns", [header[0].capitalize(), *labels], body, caption(len(body))))
    introduction = (
        f"An R² of 1 means that the {unit} can be read in full from what the objective keeps, and "
        "0 that none of it can. This is the optimum of each simplified loss among linear models, "
        "and it allows for modes that affect each other. A neural encoder can keep more, and other "
        "things."
    )
    return Section("What each objective keeps", sentences["jepa"], introduction, blocks)


@plain()
def _pixels(retained: Retained, frame: Frame) -> Figure:
    variance, components = retained.findings.variance, retained.findings.components
    whole = frame.image(variance).sum(2)
    figure = Figure((9, 1 + 3.2 * min(frame.height / frame.width, 2)), layout="constrained")
    across = -(-len(retained.subspaces) // 2)
    row = [figure.add_subplot(2, across, n + 1) for n in range(len(retained.subspaces))]
    colours = matplotlib.colormaps["Blues"].with_extremes(bad=charts.REFERENCE)
    for axes, (name, subspace) in zip(row, retained.subspaces.items(), strict=True):
        held = frame.image(subspace.retained(variance, components) * variance).sum(2)
        image = axes.imshow(held / np.where(whole > 0, whole, np.nan), colours, vmin=0, vmax=1)
        axes.set_title(LABELS[name], fontsize=9)
        axes.set(xticks=[], yticks=[])
    figure.colorbar(image, ax=row, label="R²")
    return figure


@plain()
def _spectrum(analysis: Analysis) -> Section:
    modes, shown = analysis.findings.spectrum, analysis.shown_modes()
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    # The modes of a real log crowd near 1, so the axis counts nines.
    nines = -np.log10((1 - modes.predictability).clip(10.0**-MOST_NINES))
    dots = axes.scatter(nines, modes.variance, c=modes.control, vmin=0, vmax=1, clip_on=False)
    wide = modes.variance.max() > 10 * modes.variance.min()
    heights = np.log(modes.variance) if wide else modes.variance
    for first, *rest in _crowds(np.column_stack([nines, heights]), shown[:CHARTED]):
        label, place = ", ".join(map(str, [first, *rest])), (nines[first], modes.variance[first])
        axes.annotate(label, place, (6, 2), textcoords="offset points", fontsize=8)
    ticks = np.array([0, 0.5, *(1 - 10.0 ** -np.arange(1, max(np.ceil(nines.max()), 1) + 1))])
    axes.set_xticks(-np.log10(1 - ticks), [f"{tick:g}" for tick in ticks])
    axes.set(xlabel="predictability", ylabel="variance", yscale="log" if wide else "linear")
    axes.set_xlim(left=0)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.spines[["top", "right"]].set_visible(False)
    figure.colorbar(dots, label="control")

    header, *body = analysis.mode_table()
    count, best = len(modes.variance), int(modes.predictability.argmax())
    caption = "Misfit is the share of a mode, or of its prediction error, that the others explain."
    if len(shown) < count:
        caption = f"The {len(shown)} largest or best-scoring of {count:,} modes. {caption}"
    blocks: list[Picture | Table] = [
        Picture(
            "modes", figure, "Each dot is a mode. The VAE favours the top, and JEPA the right."
        ),
        Table("modes", [title.capitalize() for title in header], body, caption),
    ]
    headline = (
        f"Of {count:,}, the most predictable is mode {best} ({modes.predictability[best]:.4f}): "
        f"{printable(analysis.log.place(modes.directions[best]))}."
    )
    introduction = (
        "A mode is a direction of the observations that moves as nearly by itself as the data "
        "allow. Persistence is how much of it carries over to the next step. Control is the share "
        "of its variance that the last action explains, and predictability the share that its last "
        "value and the action explain together."
    )
    return Section("The modes", headline, introduction, blocks)


def _crowds(places: np.ndarray, dots: list[int]) -> list[list[int]]:
    """Dots whose labels would overlap share one."""
    reach, crowds = [0.06 * places[:, 0].max(), 0.04 * np.ptp(places[:, 1])], []
    while dots:
        crowds.append([dot for dot in dots if (abs(places[dot] - places[dots[0]]) <= reach).all()])
        dots = [dot for dot in dots if dot not in crowds[-1]]
    return crowds


def _read(analysis: Analysis) -> Section:
    log, episodes, warnings = analysis.log, analysis.findings.episodes, analysis.warnings
    lines = {"Read": log.dataset.describe(), "Notes": analysis.notes, "Warnings": warnings}
    blocks = [
        Table(title.lower(), [title], [[printable(line.strip())] for line in own], "")
        for title, own in lines.items()
        if own
    ]
    headline = (
        f"{log.transitions:,} transitions from {counted(episodes, 'episode')}, with "
        f"{counted(len(warnings), 'warning') if warnings else 'no warnings'}."
    )
    return Section("What was read", headline, "", blocks)
