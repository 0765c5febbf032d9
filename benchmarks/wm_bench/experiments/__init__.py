"""The experiments, one file each, in the order in which a report shows them."""

from wm_bench.experiments import (
    boundary,
    circles,
    cures,
    fingerprint,
    horizon,
    latent_width,
    model_free,
    modes,
    push,
    push_traps,
    retention,
    stable_token,
    traps,
)

EXPERIMENTS = {
    module.EXPERIMENT.name: module.EXPERIMENT
    for module in (
        *(modes, traps, boundary, fingerprint, horizon, circles),
        *(push, stable_token, retention, latent_width, push_traps, cures),
        model_free,
    )
}
