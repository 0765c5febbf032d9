"""What an audit returns and writes."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from wm_agents.files import write_whole
from wm_bench.api.arguments import as_table
from wm_bench.audits import folder as folders
from wm_bench.report.html import Part, write_page
from wm_bench.runs.rows import Rows


def results_of(
    rows: Rows,
    parts: Sequence[Part],
    folder: Path | None,
    about: dict[str, Any],
    more: dict[str, Any],
) -> pd.DataFrame:
    """`about` is the folder's identity, and `more` what else audit.json records."""
    results = as_table(BytesIO(contents := rows.csv()))
    results.attrs["verdict"] = verdict = "\n\n".join(part.section.headline for part in parts)
    if folder:
        folders.claim(folder, about, more | {"verdict": verdict})
        write_whole(folder / "results.csv", contents)
        write_page(parts, folder / "report.html", "What does this encoder look at?")
        results.attrs["report"] = folder / "report.html"
    return results
