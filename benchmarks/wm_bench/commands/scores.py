"""`wm-bench scores`"""

import json as json_format

from wm_agents.loss_weights import LossWeights


def scores(
    variance: tuple[float, ...],
    persistence: tuple[float, ...],
    control: tuple[float, ...],
    k: int,
    sigma2: float = LossWeights.sigma2,
    beta: float = LossWeights.beta,
    lam: float = LossWeights.lam,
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
    import numpy as np

    from wm_agents import theory

    predictability = np.array(_predictability(variance, persistence, control))
    weights = LossWeights(sigma2, beta, lam)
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


def _predictability(*lists: tuple[float, ...]) -> list[float]:
    """`ModeSystem` takes a second to load, so it is asked only about modes that look wrong."""
    if len({*map(len, lists)}) == 1:
        modes = [(p, c, rho * rho + c) for p, rho, c in zip(*lists, strict=True)]
        if modes and all(0 < p < 1e30 and c >= 0 and a < 1 for p, c, a in modes):
            return [a for _, _, a in modes]
    from wm_envs.modes import ModeSystem

    variance, persistence, control = lists
    return ModeSystem(variance, persistence, control).predictability.tolist()
