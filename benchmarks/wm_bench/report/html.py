"""Puts sections together as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from wm_bench.report.section import Picture, Section, Table, Video
from wm_bench.runs.files import write_whole

ARTICLE = "https://huguesva.github.io/blog/2026/world-models/"
DPI = 160
FRAME_MILLISECONDS = 100
MARK = '<meta name="generator" content="wm-envs">'


class Part(NamedTuple):
    key: str
    section: Section
    note: str = ""


def figures_beside(page: Path) -> Path:
    """That is `figures` for report.html, and `NAME-figures` for NAME.html."""
    return page.with_name("figures" if page.stem == "report" else f"{page.stem}-figures")


def write_page(parts: Sequence[Part], path: Path, heading: str) -> None:
    """It opens with the headlines. Each figure is also written as PNG and PDF, or as GIF."""
    figures = figures_beside(path)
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
<title>{escape(heading)}</title>
<style>{files("wm_bench.report").joinpath("style.css").read_text("utf-8")}</style>
<h1>{escape(heading)}</h1>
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
        write_whole(stem.with_name(f"{stem.name}.{kind}"), own)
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
