"""`wm_bench.spectrum`"""

import warnings
from pathlib import Path
from typing import Any

from wm_agents.theory import LossWeights
from wm_bench.log_spectrum.analysis import analyse
from wm_bench.log_spectrum.outputs import Outputs
from wm_envs import datasets


def spectrum(
    data: Path | str,
    k: int,
    *,
    sigma2: float = LossWeights.sigma2,
    beta: float = LossWeights.beta,
    lam: float = LossWeights.lam,
    components: int = 128,
    images: Path | str | None = None,
    standardise: bool = False,
    standardize: bool = False,
    out: Path | str | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Estimate the modes of logged transitions, and what each objective would keep of them.

    The arguments are the flags of `wm-bench spectrum`, and the result is what its `--json` prints.
    The modes of frames are drawn only if `images` names a folder. `standardize` is another
    spelling of `standardise`.
    """
    weights = LossWeights(sigma2, beta, lam)
    dataset = datasets.read(data, **reading)
    images, out = (None if each is None else Path(each).expanduser() for each in (images, out))
    outputs = Outputs(dataset, images, out)
    analysis = analyse(dataset, k, weights, components, standardise or standardize)
    outputs.write(analysis)
    for warning in analysis.warnings:
        warnings.warn(warning, stacklevel=2)
    return analysis.summary()
