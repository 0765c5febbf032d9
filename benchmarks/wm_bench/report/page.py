"""Puts sections together as one HTML file that needs nothing else."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from wm_bench import worlds
from wm_bench.experiments import EXPERIMENTS, experiment_of
from wm_bench.report import comparison
from wm_bench.report.section import MOST_SEEDS, Picture, Section, Table, Video
from wm_bench.runs import stored_settings
from wm_bench.runs.cell import part_name
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.files import csv_bytes, write_whole
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store

ARTICLE = "https://huguesva.github.io/blog/2026/world-models/"
DPI = 160
FRAME_MILLISECONDS = 100
MARK = '<meta name="generator" content="wm-envs">'
SMOKE_WARNING = "The smoke preset checks only the wiring, so these figures mean nothing."


class _Part(NamedTuple):
    key: str
    section: Section
    note: str = ""


def write_report(stores: Sequence[Store], path: Path) -> None:
    """Write the page, and into a folder beside it each figure as PNG and PDF, or as GIF.

    That is `figures` for report.html, and `NAME-figures` for NAME.html. Each later run is
    compared with the first. A run's experiments come in the order in which it last named them.
    """
    if path.exists() and MARK.encode() not in path.read_bytes():
        raise FileExistsError(f"{path} is not a report of ours, so it stays; use another --out")
    figures = path.with_name("figures" if path.stem == "report" else f"{path.stem}-figures")
    runs = [(Manifest(store), store.rows()) for store in stores]
    parts = _failures(stores)
    if len(stores) > 1:
        parts += _comparisons(runs, figures / "comparison.csv")
    for number, (store, (manifest, rows)) in enumerate(zip(stores, runs, strict=True), 1):
        for experiment, own in parts_of(manifest, rows):
            name, preset = experiment.name, manifest.entries[experiment.part]["preset"]
            section, key = experiment.section(own), key_of(experiment)
            if len(stores) > 1:
                key = f"run{number}-{key}"
                section = replace(section, title=f"{section.title} ({store.folder})")
            if preset.startswith("smoke"):
                section = replace(section, headline=f"{SMOKE_WARNING} {section.headline}")
            parts.append(
                _Part(key, section, f"Experiment {name} · preset {preset} · {_seeds(own)}")
            )
    if not parts:
        raise ValueError("no cell has finished, so there is nothing to report")
    summary, sections = [], []
    for key, section, note in parts:
        blocks = [
            _table(block)
            if isinstance(block, Table)
            else _image(block, figures / f"{key}-{block.name}")
            for block in section.blocks
        ]
        title = escape(section.title)
        summary.append(f'<li><a href="#{key}">{title}</a>. {escape(section.headline)}</li>')
        sections.append(
            f'<section id="{key}"><h2>{title}</h2><p class="note">{escape(note)}</p>'
            f"<p>{escape(section.introduction)}</p>{''.join(blocks)}</section>"
        )
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What each world model kept</title>
<style>{files("wm_bench.report").joinpath("style.css").read_text("utf-8")}</style>
<h1>What each world model kept</h1>
<ul class="summary">{"".join(summary)}</ul>
{"".join(sections)}
<footer class="note">Made by wm-envs. The theory is from Hugues Van Assel,
<a href="{ARTICLE}">Feature Selection in World Models: A Spectral View</a> (2026).</footer>
</html>
"""
    write_whole(path, page.encode())


def parts_of(manifest: Manifest, rows: Rows) -> Iterator[tuple[Experiment, Rows]]:
    """Each experiment in each world that has cells, with those cells and their settings."""
    for part in manifest.entries:
        own = rows.where(part=part)
        if (cell := next(iter(own), None)) and cell.experiment in EXPERIMENTS:
            experiment = experiment_of(cell)
            yield experiment, own.made_with(manifest.settings(experiment))


def key_of(experiment: Experiment) -> str:
    """Of its section, and at the start of its figures' names."""
    plain = experiment.world in (None, worlds.DEFAULT)
    return experiment.name if plain else f"{experiment.name}-{experiment.world}"


def _seeds(rows: Rows) -> str:
    seeds = sorted({cell.seed for cell in rows})
    if len(seeds) > MOST_SEEDS:
        return f"{len(seeds):,} seeds, from {seeds[0]} to {seeds[-1]}"
    return "seeds " + ", ".join(map(str, seeds))


def _failures(stores: Sequence[Store]) -> list[_Part]:
    """One, unless no cell has failed."""
    cells = defaultdict(list)
    for store in stores:
        for cell, error in store.failures().items():
            cells[str(store.folder), error].append(cell.name)
    if not cells:
        return []
    body = [[error, run, names[0], str(len(names))] for (run, error), names in cells.items()]
    table = Table(["Error", "Run", "First cell", "Cells"], body, "The folder failures has more.")
    headline = f"{sum(map(len, cells.values())):,} failed, and are missing from all that follows."
    return [_Part("failures", Section("Failed cells", headline, "", [table]))]


def _comparisons(runs: Sequence[tuple[Manifest, Rows]], path: Path) -> list[_Part]:
    """Also writes them all as CSV."""
    (first, first_rows), *later = runs
    parts, before = [], str(first.store.folder)
    lines = [["before_run", "after_run", *(field.name for field in fields(comparison.Difference))]]
    if path.exists() and not path.read_bytes().startswith(b"before_run,after_run,"):
        raise FileExistsError(f"{path} is not from a report, so it stays; use another --out")
    for number, (manifest, rows) in enumerate(later, 2):
        found, after = comparison.differences(first_rows, rows), str(manifest.store.folder)
        lines += [[before, after, *vars(each).values()] for each in found]
        tables = []
        for experiment, _ in parts_of(manifest, rows):
            if shared := [d for d in found if part_name(d.experiment, d.env) == experiment.part]:
                table = comparison.table(shared, before, after)
                changed = _changes(experiment, first, manifest)
                changes = stored_settings.describe(changed, "before", "after")
                note = f" Settings: {changes}." if changes else " The settings are the same."
                tables.append(replace(table, caption=table.caption + note))
        judged = [
            (each.low, each.high)
            for each in found
            if each.low is not None and each.high is not None
        ]
        clear = sum(low > 0 or high < 0 for low, high in judged)
        headline = (
            f"Of {len(found):,} paired differences, {len(judged):,} have an interval, and "
            f"{clear:,} of those leave out 0."
            if found
            else "They share no cell: a pair needs the same experiment, objective and seed."
        )
        section = Section(f"{after} against {before}", headline, comparison.METHOD, tables)
        parts.append(_Part(f"run{number}-comparison", section))
    write_whole(path, csv_bytes(lines))
    return parts


def _changes(experiment: Experiment, *runs: Manifest) -> list[stored_settings.Difference]:
    """Between a part's entries in two run.json: its settings, and the users' files."""
    before, after = (run.entries[experiment.part].get("objectives", {}) for run in runs)
    first, second = (stored_settings.as_json(run.settings(experiment)) for run in runs)
    return [
        (f"the digest of {own}'s file", before[own], after[own])
        for own in before
        if after.get(own, before[own]) != before[own]
    ] + stored_settings.differences(first, second)


def files_of(block: Picture | Video) -> dict[str, bytes]:
    """The contents of its files by their ending. A page shows the first."""
    if isinstance(block, Video):
        quick = Image.Quantize.FASTOCTREE
        first, *rest = (Image.fromarray(frame).quantize(method=quick) for frame in block.frames)
        options = {
            "append_images": rest,
            "duration": FRAME_MILLISECONDS,
            "loop": 0,
            "optimize": False,
        }
        first.save(buffer := io.BytesIO(), "gif", save_all=True, **options)
        return {"gif": buffer.getvalue()}
    contents = {}
    for kind in ("png", "pdf"):
        block.figure.savefig(buffer := io.BytesIO(), format=kind, dpi=DPI)
        contents[kind] = buffer.getvalue()
        block.figure.set_layout_engine(None)  # It is laid out by now, which is half the work.
    return contents


def _image(block: Picture | Video, stem: Path) -> str:
    contents = files_of(block)
    for kind, own in contents.items():
        write_whole(stem.with_suffix(f".{kind}"), own)
    kind, shown = next(iter(contents.items()))
    source = f"data:image/{kind};base64,{base64.b64encode(shown).decode()}"
    caption = escape(block.caption)
    if isinstance(block, Video):
        width = block.frames[0].shape[1]
    else:
        width = round(96 * block.figure.get_figwidth())
    return (
        f'<figure><img src="{source}" width="{width}" alt="{caption}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _table(table: Table) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = [line("th", table.header), *(line("td", row) for row in table.body)]
    return (
        f"<figure><table>{''.join(lines)}</table>"
        f"<figcaption>{escape(table.caption)}</figcaption></figure>"
    )
