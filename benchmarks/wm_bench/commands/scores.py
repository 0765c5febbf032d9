"""`wm-bench scores`"""

import json as json_format

import numpy as np

from wm_agents import theory


def scores(
    variance: tuple[float, ...],
    persistence: tuple[float, ...],
    control: tuple[float, ...],
    k: int,
    sigma2: float = theory.LossWeights.sigma2,
    beta: float = theory.LossWeights.beta,
    lam: float = theory.LossWeights.lam,
    json: bool = False,
) -> None:
    """Show each objective's score for each mode, and the modes that it keeps.

    Args:
        variance: p, for each mode.
        persistence: ρ, for each mode.
        control: c, for each mode.
        k: The width of the latent.
        sigma2: σ², the decoder's noise variance.
        beta: β, the weight of the prior (VAE, E2C) or of latent prediction (Dreamer).
        lam: λ, the weight of latent prediction in E2C.
        json: Print unrounded JSON, and nothing else.
    """
    predictability = _predictability(variance, persistence, control)
    weights = theory.LossWeights(sigma2, beta, lam)
    solutions = {
        name: theory.solve(name, np.array(variance), predictability, k, weights)
        for name in theory.OBJECTIVE_NAMES
    }
    if json:
        result = {name: {"scores": s.scores, "kept": s.kept} for name, s in solutions.items()}
        print(json_format.dumps(result))
        return
    from rich.console import Console
    from rich.table import Table

    table = Table(caption="* kept", box=None)
    for title in ("mode", "variance", "predictability", *solutions):
        table.add_column(title, justify="right")
    for j, (p, a) in enumerate(zip(variance, predictability, strict=True)):
        cells = [
            f"[bold green]{s.scores[j]:.3f}*" if j in s.kept else f"{s.scores[j]:.3f} "
            for s in solutions.values()
        ]
        table.add_row(str(j), f"{p:g}", f"{a:.3f}", *cells)
    Console().print(table)


def _predictability(*lists: tuple[float, ...]) -> np.ndarray:
    """`ModeSystem` takes a second to load, so it is asked only about modes that look wrong."""
    if len({*map(len, lists)}) == 1:
        p, rho, c = np.array(lists)
        a = rho**2 + c
        if len(p) and ((p > 0) & (p < 1e30) & (c >= 0) & (a < 1)).all():
            return a
    from wm_envs.modes import ModeSystem

    variance, persistence, control = lists
    return ModeSystem(variance, persistence, control).predictability
