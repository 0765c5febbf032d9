"""The linear answer for a log of vectors, beside what trained models keep of it.

The columns are standardised. The theory and the models get three quarters of the
episodes, and the probes are scored on the rest. Each of the article's five simplified losses trains
linear maps, and then MLPs from several seeds. The rows replace those of --name and --k in the CSV.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from wm_agents import probes
from wm_agents.batch import Batch, condense
from wm_agents.networks.interface import Decoder, mean_square
from wm_agents.networks.mlp import Sizes, mlp
from wm_agents.networks.predictors import ResidualPredictor
from wm_agents.networks.whitening import Whitening
from wm_agents.objectives import OBJECTIVES, Objective, ObservationPrediction
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.restarts import fit_linear
from wm_agents.spectrum.subspaces import column_variance, kept_subspaces
from wm_agents.theory import OBJECTIVE_NAMES
from wm_agents.trainer import TrainSettings, train
from wm_envs import datasets

RESULTS = Path(__file__).parents[1] / "results" / "nonlinear-models.csv"
HIDDEN, BATCH, PROBED = (64, 64), 256, 12_000
LINEAR, NEURAL = TrainSettings(2000, 0.05), TrainSettings(2000, 0.005, warmup=50)
CPU = torch.device("cpu")


class MLPDecoder(Decoder):
    def __init__(self, latent: int, width: int) -> None:
        super().__init__()
        self.layers = mlp(latent, *HIDDEN, width)

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers(latents)

    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        return mean_square(self(latents) - observations)


@dataclass(frozen=True)
class MLPNetworks:
    width: int
    action_size: int
    latent: int

    def encoder(self, whitened: bool) -> nn.Module:
        layers = mlp(self.width, *HIDDEN, self.latent)
        return nn.Sequential(layers, Whitening((self.latent,))) if whitened else layers

    def predictor(self) -> nn.Module:
        return ResidualPredictor(Sizes(self.latent, self.action_size, HIDDEN, 0, 1.0))

    def decoder(self) -> Decoder:
        return MLPDecoder(self.latent, self.width)


def read(path: Path, **columns: Any) -> tuple[list[str], Batch]:
    """The columns that vary, and the log's transitions episode by episode, standardised."""
    log = datasets.read(path, **columns)
    parts = [(episode.states[:-1], episode.actions, episode.states[1:]) for episode in log]
    # A rig drifts, so the episodes that are held out are not simply the last.
    parts = [parts[number] for number in np.random.default_rng(0).permutation(len(parts))]
    before, actions, after = (
        torch.from_numpy(np.concatenate(part)).double() for part in zip(*parts, strict=True)
    )

    def standard(values: Tensor) -> Tensor:
        values = values[..., values.std((0, 1)) > 0]
        return ((values - values.mean((0, 1))) / values.std((0, 1))).float()

    observations = torch.stack([before, after])
    names = list(compress(log.names, observations.std((0, 1)) > 0))
    return names, Batch(standard(observations), standard(actions[None]))


def train_mlps(name: str, data: Batch, k: int, losses: ObjectiveSettings) -> Objective:
    def draw() -> Batch:
        rows = torch.randint(data.actions.shape[1], (BATCH,))
        return Batch(data.observations[:, rows], data.actions[:, rows])

    networks = MLPNetworks(data.observations.shape[-1], data.actions.shape[-1], k)
    train(model := OBJECTIVES[name](networks, losses), draw, NEURAL, CPU, iter)
    return model


def features_of(model: Objective, columns: Tensor, data: Batch) -> Tensor:
    """Observation prediction is judged on what its decoder can draw, as in the theory."""
    if isinstance(model, ObservationPrediction) and isinstance(model.networks, MLPNetworks):
        rows = torch.randperm(data.actions.shape[1])[:4000]
        predicted = model.predict(model.encode(data.observations[0, rows]), data.actions[0, rows])
        return predicted[torch.cdist(columns, model.decoder(predicted)).argmin(1)]
    return model.retained(columns[None])[0]


def compare(data: Batch, k: int, losses: ObjectiveSettings, seeds: int) -> Iterator[dict[str, Any]]:
    count, d = data.observations.shape[1:]
    learned = Batch(*(part[:, : 3 * count // 4] for part in data))
    centred = condense(Batch(*(part - part.mean((0, 1)) for part in learned)))
    (before, after), (actions,) = learned
    joint = np.cov(torch.cat([before, actions, after], 1).double().numpy(), rowvar=False)
    columns = data.observations[0, np.linspace(0, count - 1, min(count, PROBED)).astype(int)]
    split = 3 * len(columns) // 4

    def scored(features: Tensor) -> dict[str, Tensor]:
        fit, generator = probes.fit_affine(features[:split], columns[:split]), torch.Generator()
        return {
            "linear": probes.r_squared(fit(features[split:]), columns[split:]),
            "nonlinear": probes.nonlinear_probe(features, columns, generator.manual_seed(0), 256),
        }

    subspaces = kept_subspaces(joint, d, k, losses)
    for name in OBJECTIVE_NAMES:
        kept = subspaces[name]
        torch.manual_seed(0)
        (fit,) = fit_linear(OBJECTIVES[name], [centred], k, losses, LINEAR, 8, CPU, iter)
        models = {("linear", 0): fit.model}
        for seed in range(seeds):
            torch.manual_seed(seed)
            models["mlp", seed] = train_mlps(name, learned, k, losses)
        with torch.no_grad():
            found = {key: scored(features_of(own, columns, learned)) for key, own in models.items()}
        found["theory", 0] = scored(columns @ torch.from_numpy(kept.encoder).float())
        found["theory", 0]["retained"] = torch.from_numpy(kept.retained(column_variance(joint, d)))
        for (model, seed), by_probe in found.items():
            for probe, values in by_probe.items():
                for column, r2 in enumerate(values.tolist()):
                    cell = {"objective": name, "model": model, "seed": seed, "probe": probe}
                    yield cell | {"column": column, "r2": round(r2, 3)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--name", required=True, help="the log's name in the CSV")
    parser.add_argument("--k", type=int, required=True)
    parser.add_argument("--observation", nargs="+")
    parser.add_argument("--action", nargs="+")
    parser.add_argument("--episode")
    parser.add_argument("--sigma2", type=float, default=0.25)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=RESULTS)
    flags = parser.parse_args()
    torch.set_num_threads(1)
    chosen = {key: getattr(flags, key) for key in ("observation", "action", "episode")}
    names, data = read(flags.data, **{key: value for key, value in chosen.items() if value})
    settings, log = ObjectiveSettings(flags.sigma2), {"log": flags.name, "k": flags.k}
    rows = pd.DataFrame(log | row for row in compare(data, flags.k, settings, flags.seeds))
    rows["column"] = [names[column] for column in rows.column]
    earlier = pd.read_csv(flags.out) if flags.out.exists() else rows
    others = earlier[(earlier.log != flags.name) | (earlier.k != flags.k)]
    pd.concat([others, rows]).to_csv(flags.out, index=False)
    table = rows.pivot_table("r2", ["objective", "model", "probe"], "column", sort=False)
    print(table.round(2).to_string())
