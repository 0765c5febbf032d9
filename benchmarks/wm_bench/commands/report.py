"""`wm-bench report`"""

from pathlib import Path


def report(folders: tuple[Path, ...], /, out: Path | None = None) -> None:
    """Make one page from the stored cells of one or more runs, and compare each with the first.

    Args:
        folders: The runs' folders.
        out: The page; by default report.html, in the run's folder if there is just one.
    """
    from wm_bench.experiments import experiment_of
    from wm_bench.report.page import write_report
    from wm_bench.runs.store import Store

    if not folders:
        raise ValueError("name the folder of at least one run")
    page = out or (folders[0] if len(folders) == 1 else Path()) / "report.html"
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out must name an .html file, got {page}")
    write_report([Store(folder) for folder in folders], experiment_of, page)
    print(page.resolve().as_uri())
