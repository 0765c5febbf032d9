"""`wm-bench spectrum`"""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated

import tyro

from wm_agents.loss_weights import LossWeights
from wm_bench.commands.columns import USUAL, Flags, advising


def spectrum(
    data: Path,
    /,
    k: int,
    sigma2: float = LossWeights.sigma2,
    beta: float = LossWeights.beta,
    lam: float = LossWeights.lam,
    components: int = 128,
    images: Path | None = None,
    json: bool = False,
    standardise: Annotated[bool, tyro.conf.arg(aliases=["--standardize"])] = False,
    out: Path | None = None,
    reading: Flags = USUAL,
) -> None:
    """Estimate the modes of logged transitions, and show what each objective would keep and drop.

    Args:
        data: A log in any of the layouts of docs/guides/logs.md, such as a CSV or a LeRobot folder.
        k: The width of the latent.
        sigma2: σ², the decoder's noise variance, in the data's units. uint8 frames span 0 to 1.
        beta: β, the weight of the prior (VAE, E2C) or of latent prediction (Dreamer).
        lam: λ, the weight of latent prediction in E2C.
        components: How many principal components of frames become modes.
        images: The folder for the modes of frames; by default NAME-modes, in this folder.
        json: Print unrounded JSON, and nothing else.
        standardise: Scale each column to a variance of 1 first. All that decode depend on units.
        out: A folder in which to write a page, report.html.
    """
    from wm_bench.log_spectrum.analysis import analyse
    from wm_bench.log_spectrum.outputs import Outputs
    from wm_bench.log_spectrum.printing import show
    from wm_envs import datasets

    weights, usual = LossWeights(sigma2, beta, lam), Path(f"{data.resolve().stem}-modes")
    with advising():
        dataset = datasets.read(data, **reading.keywords())
    print(*dataset.describe(), sep="\n", file=sys.stderr)
    outputs = Outputs(dataset, images, out, usual)
    analysis = analyse(dataset, k, weights, components, standardise, progress=True)
    for note in analysis.notes + outputs.write(analysis):
        print(f"note: {note}", file=sys.stderr)
    if json:
        print(json_format.dumps(analysis.summary()))
    else:
        show(analysis)
    for warning in analysis.warnings:
        print(f"warning: {warning}", file=sys.stderr)
