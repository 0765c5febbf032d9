"""`wm_bench.spectrum`"""

import warnings
from pathlib import Path
from typing import Any

from wm_agents.theory import LossWeights
from wm_bench.logs.analysis import analyse


def spectrum(
    data: Path | str,
    k: int,
    *,
    sigma2: float = LossWeights.sigma2,
    beta: float = LossWeights.beta,
    lam: float = LossWeights.lam,
    observation: str | None = None,
    components: int = 128,
    images: Path | str | None = None,
) -> dict[str, Any]:
    """Estimate the modes of logged transitions, and what each objective would keep of them.

    The arguments are the flags of `wm-bench spectrum`, and the result is what its `--json` prints.
    The modes of frames are drawn only if `images` names a folder.
    """
    given = LossWeights(sigma2, beta, lam), observation, components
    summary = analyse(Path(data), k, *given, None if images is None else Path(images)).summary()
    for warning in summary["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return summary
