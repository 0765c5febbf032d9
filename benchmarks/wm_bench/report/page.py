"""Puts sections together as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from PIL import Image

from wm_bench.experiments import EXPERIMENTS
from wm_bench.report.section import Picture, Table, Video
from wm_bench.store import Store, write_whole

ARTICLE = "https://huguesva.github.io/blog/2026/world-models/"
DPI = 160
FRAME_MILLISECONDS = 100
MARK = '<meta name="generator" content="wm-envs">'
SMOKE_WARNING = "The smoke preset checks only the wiring, so these figures mean nothing."


def write_report(stores: Sequence[Store], path: Path) -> None:
    """Write the page, and into a folder beside it each figure as PNG and PDF, or as GIF.

    That is `figures` for report.html, and `NAME-figures` for NAME.html.
    """
    if path.exists() and MARK.encode() not in path.read_bytes():
        raise FileExistsError(f"{path} is not a report of ours, so it stays; use another --out")
    figures = path.with_name("figures" if path.stem == "report" else f"{path.stem}-figures")
    summary, sections = [], []
    for number, store in enumerate(stores, 1):
        stored, rows = store.experiments(), store.rows()
        for name in rows.present("experiment", EXPERIMENTS):
            own, preset = rows.where(experiment=name), stored[name]["preset"]
            section = EXPERIMENTS[name].section(own)
            several = len(stores) > 1
            key = f"run{number}-{name}" if several else name
            title = escape(f"{section.title} ({store.folder})" if several else section.title)
            headline = escape(f"{SMOKE_WARNING * preset.startswith('smoke')} {section.headline}")
            seeds = ", ".join(map(str, sorted({cell.seed for cell in own})))
            blocks = [
                _table(block)
                if isinstance(block, Table)
                else _image(block, figures / f"{key}-{block.name}")
                for block in section.blocks
            ]
            summary.append(f'<li><a href="#{key}">{title}</a>. {headline}</li>')
            sections.append(
                f'<section id="{key}"><h2>{title}</h2>'
                f'<p class="note">Experiment {name} · preset {escape(preset)} · seeds {seeds}</p>'
                f"<p>{escape(section.introduction)}</p>{''.join(blocks)}</section>"
            )
    if not sections:
        raise ValueError("no cell has finished, so there is nothing to report")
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


def files_of(block: Picture | Video) -> dict[str, bytes]:
    """The contents of its files by their ending. A page shows the first."""
    if isinstance(block, Video):
        first, *rest = map(Image.fromarray, block.frames)
        options = {"append_images": rest, "duration": FRAME_MILLISECONDS, "loop": 0}
        first.save(buffer := io.BytesIO(), "gif", save_all=True, **options)
        return {"gif": buffer.getvalue()}
    contents = {}
    for kind in ("png", "pdf"):
        block.figure.savefig(buffer := io.BytesIO(), format=kind, dpi=DPI)
        contents[kind] = buffer.getvalue()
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
