"""Puts sections together as one HTML file that needs nothing else."""

import base64
import io
import os
from collections.abc import Collection, Sequence
from html import escape as escape_markup
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from PIL import Image

from wm_agents.files import write_whole
from wm_bench.report import own_files, table_csv, table_tex
from wm_bench.report.lettering import Sheet, plain
from wm_bench.report.section import Picture, Section, Table, Video
from wm_bench.report.text import listed, visible
from wm_bench.runs import release
from wm_bench.runs.store import UNKNOWN

ARTICLE = "https://huguesva.github.io/blog/2026/world-models/"
DPI = 160
FRAME_MILLISECONDS = 100
MARK = '<meta name="generator" content="wm-envs">'
START = f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{MARK}'


class Part(NamedTuple):
    key: str
    section: Section
    note: str = ""
    releases: Collection[str] = (release.PACKAGE,)
    """Those that made its rows."""

    def origin(self) -> str:
        made = listed([*map(_release, sorted(self.releases))])
        said = ", ".join(filter(None, [f"Made by {made}", self.section.version]))
        if {*self.releases} == {release.PACKAGE}:
            return said
        return f"{said}; drawn by {_release(release.PACKAGE)}"


def _release(version: str) -> str:
    return "wm-envs of an unknown version" if version == UNKNOWN else f"wm-envs {version}"


def escape(text: str) -> str:
    return escape_markup(visible(text))


def beside(page: Path, kind: str) -> Path:
    """The folder of its `figures` or `tables`: KIND for report.html, NAME-KIND for NAME.html."""
    return page.with_name(kind if page.stem == "report" else f"{page.stem}-{kind}")


def is_ours(page: bytes) -> bool:
    """It may have been cut short."""
    return MARK.encode() in page or START.encode().startswith(page)


def write_page(parts: Sequence[Part], path: Path, heading: str) -> None:
    """It opens with the headlines.

    Each figure is also written as PNG and PDF, or as GIF, and each table as CSV and LaTeX.
    """
    figures, tables = beside(path, "figures"), beside(path, "tables")
    theirs = own_files.renew(tables, {n: c for part in parts for n, c in _files(part).items()})
    summary, sections = [], []
    for part in parts:
        key, section, blocks = part.key, part.section, []
        for block in section.blocks:
            table = _table_of(block)
            links = _links(tables, f"{key}-{table.name}", theirs) if table else ""
            if not isinstance(block, Table):
                blocks.append(_image(block, figures / f"{key}-{block.name}", links))
            elif table:
                blocks.append(_table(table, links))
        title, anchor = escape(section.title), escape(key)
        note = escape(" · ".join(filter(None, [part.note, part.origin()])))
        summary.append(f'<li><a href="#{anchor}">{title}</a>. {escape(section.headline)}</li>')
        sections.append(
            f'<section id="{anchor}"><h2>{title}</h2><p class="note">{note}</p>'
            f"<p>{escape(section.introduction)}</p>{''.join(blocks)}</section>"
        )
    page = f"""{START}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(heading)}</title>
<style>{files("wm_bench.report").joinpath("style.css").read_text("utf-8")}</style>
<h1>{escape(heading)}</h1>
<ul class="summary">{"".join(summary)}</ul>
{"".join(sections)}
<footer class="note">Beside this page, the folder {escape(figures.name)} has its figures, and
{escape(tables.name)} has its tables as CSV and LaTeX. A CSV has success from 0 to 1, unrounded.
Drawn by {_release(release.PACKAGE)}, whose gauntlet is version {release.GAUNTLET}.
The theory is from Hugues Van Assel,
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


def _table_of(block: Picture | Video | Table) -> Table | None:
    """Unless it has no line."""
    table = block.table if isinstance(block, Picture) else block
    return table if isinstance(table, Table) and table.body else None


def _files(part: Part) -> dict[str, bytes]:
    """Of its tables, by their names."""
    made, notes = {}, [f"{part.origin()}.", part.note]
    for table in filter(None, map(_table_of, part.section.blocks)):
        name = f"{part.key}-{table.name}"
        made[f"{name}.csv"] = table_csv.contents(table)
        made[f"{name}.tex"] = table_tex.contents(table, name, part.section.title, notes)
    return made


def _links(folder: Path, name: str, theirs: Collection[str]) -> str:
    links = []
    for kind, ending in (("CSV", "csv"), ("LaTeX", "tex")):
        address = quote(os.fsencode(f"{folder.name}/{name}.{ending}"))
        remark = " (yours, and not renewed)" if f"{name}.{ending}" in theirs else ""
        links.append(f'<a href="{address}">{kind}</a>{remark}')
    return f" As a table in {listed(links)}."


def _image(block: Picture | Video, stem: Path, links: str) -> str:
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
        f"<figcaption>{caption}{links}{key}</figcaption></figure>"
    )


def _table(table: Table, links: str) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in cells)

    table = table.filled()
    lines = [line("th", table.header), *(line("td", row) for row in table.body)]
    body, caption = "".join(f"<tr>{own}</tr>" for own in lines), escape(table.caption) + links
    return f"<figure><table>{body}</table><figcaption>{caption}</figcaption></figure>"
