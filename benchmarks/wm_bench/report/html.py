"""Puts sections together as one HTML file that needs nothing else."""

import base64
import io
import re
from collections.abc import Sequence
from html import escape as escape_markup
from importlib.resources import files
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from wm_agents.files import write_whole
from wm_bench.report.lettering import Sheet, plain
from wm_bench.report.section import Picture, Section, Table, Video

ARTICLE = "https://huguesva.github.io/blog/2026/world-models/"
DPI = 160
FRAME_MILLISECONDS = 100
MARK = '<meta name="generator" content="wm-envs">'
START = f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{MARK}'
UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, those that turn the text after them round, and bytes that are not UTF-8."""


class Part(NamedTuple):
    key: str
    section: Section
    note: str = ""


def visible(text: str) -> str:
    """With its code in place of each character that could not be read, or not be written."""
    return UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def escape(text: str) -> str:
    return escape_markup(visible(text))


def figures_beside(page: Path) -> Path:
    """That is `figures` for report.html, and `NAME-figures` for NAME.html."""
    return page.with_name("figures" if page.stem == "report" else f"{page.stem}-figures")


def is_ours(page: bytes) -> bool:
    """It may have been cut short."""
    return MARK.encode() in page or START.encode().startswith(page)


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
        title, anchor = escape(section.title), escape(key)
        summary.append(f'<li><a href="#{anchor}">{title}</a>. {escape(section.headline)}</li>')
        sections.append(
            f'<section id="{anchor}"><h2>{title}</h2><p class="note">{escape(note)}</p>'
            f"<p>{escape(section.introduction)}</p>{''.join(blocks)}</section>"
        )
    page = f"""{START}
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


@plain()
def files_of(block: Picture | Video) -> dict[str, bytes]:
    """The contents of its files by their ending. A page shows the first."""
    if isinstance(block, Video):
        quick = Image.Quantize.FASTOCTREE
        first, *rest = (Image.fromarray(frame).quantize(method=quick) for frame in block.frames)
        options = {"duration": FRAME_MILLISECONDS, "loop": 0, "optimize": False}
        first.save(buffer := io.BytesIO(), "gif", save_all=True, append_images=rest, **options)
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
    caption, key = escape(block.caption), ""
    if isinstance(block, Video):
        width = block.frames[0].shape[1]
    else:
        width = round(96 * block.figure.get_figwidth())
        if isinstance(block.figure, Sheet) and (names := block.figure.key.sentence()):
            key = f"<br>{escape(names)}"
    return (
        f'<figure><img src="{source}" width="{width}" alt="{caption}">'
        f"<figcaption>{caption}{key}</figcaption></figure>"
    )


def _table(table: Table) -> str:
    """Without the columns that are empty, and nothing at all if it has no line."""
    if not table.body:
        return ""
    filled = [any(column) for column in zip(*table.body, strict=True)]

    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in compress(cells, filled))

    lines = [line("th", table.header), *(line("td", row) for row in table.body)]
    body = "".join(f"<tr>{own}</tr>" for own in lines)
    return f"<figure><table>{body}</table><figcaption>{escape(table.caption)}</figcaption></figure>"
