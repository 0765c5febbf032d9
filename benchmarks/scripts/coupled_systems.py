"""Does `retained` foretell what linear models keep of systems whose modes affect each other?

For each random system, the theory gets one set of episodes. The models are trained on a second
set, from random weights, by Adam on each objective's own loss. Their R² is measured on a third.
The aim is that all columns and objectives agree to 0.05 on 95 of the systems 0 to 99.

It appends a system's rows to the CSV when that is done, so it goes on where it was stopped.
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from wm_agents import probes
from wm_agents.batch import Batch, condense
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.restarts import fit_linear
from wm_agents.spectrum import Moments
from wm_agents.spectrum.subspaces import column_variance, kept_subspaces
from wm_agents.theory import OBJECTIVE_NAMES
from wm_agents.trainer import TrainSettings
from wm_bench.linear.data import transitions_of

RESULTS = Path(__file__).parents[1] / "results" / "coupled-systems.csv"
EPISODES, STEPS, TOLERANCE = 2000, 200, 0.05
TRAINING, LOSSES, CPU = TrainSettings(600, 0.05), ObjectiveSettings(), torch.device("cpu")
RESTARTS = {"vae": 4, "obs": 4, "e2c": 8, "dreamer": 8, "jepa": 24}
"""At each rank. The lowest training loss alone picks among them."""


@dataclass(frozen=True)
class System:
    """x′ = A x + B u + N ε, with unit Gaussian u and ε."""

    a: np.ndarray
    b: np.ndarray
    noise: np.ndarray
    covariance: np.ndarray
    latent: int

    @classmethod
    def draw(cls, seed: int) -> "System":
        """A, B and N are dense and unrelated. Each column has a variance from 0.3 to 6."""
        generator = np.random.default_rng([seed, 0])
        d, m = generator.integers(3, 9), generator.integers(1, 4)
        a = np.diag(generator.uniform(0, 1, d)) + generator.normal(0, 0.6 / d**0.5, (d, d))
        a *= generator.uniform(0.7, 0.97) / abs(np.linalg.eigvals(a)).max()
        b = generator.normal(0, 0.5, (d, m))
        noise = np.diag(generator.uniform(0.3, 1, d)) + generator.normal(0, 0.3 / d**0.5, (d, d))
        fresh = b @ b.T + noise @ noise.T
        covariance = np.linalg.solve(np.eye(d * d) - np.kron(a, a), fresh.ravel()).reshape(d, d)
        variance = np.exp(generator.uniform(np.log(0.3), np.log(6), d))
        unit = np.sqrt(variance / np.diag(covariance))[:, None]
        latent = int(generator.integers(1, min(d, 5)))
        return cls(unit * a / unit.T, unit * b, unit * noise, unit * covariance * unit.T, latent)

    def record(self, count: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Observations (T + 1, count, d) and actions (T, count, m)."""
        d, m = self.b.shape
        actions = generator.standard_normal((STEPS, count, m))
        states = [generator.multivariate_normal(np.zeros(d), self.covariance, count)]
        for action in actions:
            noise = generator.standard_normal((count, d)) @ self.noise.T
            states.append(states[-1] @ self.a.T + action @ self.b.T + noise)
        return np.stack(states), actions


def compare(seed: int, episodes: int = EPISODES) -> list[dict[str, Any]]:
    """A row for each objective and column."""
    system = System.draw(seed)
    (d, m), k = system.b.shape, system.latent
    logged, training, held_out = (
        system.record(episodes, np.random.default_rng([seed, use])) for use in (1, 2, 3)
    )
    moments = Moments(d, m)
    for episode in range(episodes):
        moments.add(logged[0][:, episode], logged[1][:, episode])
    started, joint = time.process_time(), moments.covariance()
    kept = kept_subspaces(joint, d, k, LOSSES)
    seconds = time.process_time() - started

    transitions = transitions_of(Batch(*(torch.from_numpy(part).float() for part in training)))
    datasets = [condense(transitions)]
    columns, rows = torch.from_numpy(held_out[0]).float(), []
    for name in OBJECTIVE_NAMES:
        torch.manual_seed(seed)
        objective, restarts = OBJECTIVES[name], RESTARTS[name]
        (fit,) = fit_linear(objective, datasets, k, LOSSES, TRAINING, restarts, CPU, iter)
        with torch.no_grad():
            features = fit.model.retained(columns)
        trained = probes.r_squared(probes.fit_affine(features, columns)(features), columns)
        foretold = kept[name].retained(column_variance(joint, d))
        rows += [
            {
                "system": seed,
                "k": k,
                "objective": name,
                "column": column,
                "theory": round(foretold[column], 4),
                "trained": round(trained[column].item(), 4),
                "theory_rank": kept[name].rank,
                "theory_loss": round(kept[name].loss, 5),
                "trained_loss": round(fit.loss, 5),
                "restart_miss_rate": fit.miss_rate,
                "theory_seconds": round(seconds, 2),
            }
            for column in range(d)
        ]
    return rows


def summarise(rows: pd.DataFrame) -> None:
    def agreeing(answer: Any, own: pd.DataFrame = rows) -> int:
        return int(((own.trained - answer).abs().groupby(own.system).max() <= TOLERANCE).sum())

    def best_constant(own: pd.DataFrame) -> int:
        return max(agreeing(value, own) for value in np.linspace(0, 1, 201))

    print(f"{'':8} agree  best constant  single runs that missed  rank below k")
    for name, own in [*rows.groupby("objective", sort=False), ("all", rows)]:
        cells = own.groupby(["system", "objective"]).first()
        print(
            f"{name:8} {agreeing(own.theory, own):5}  {best_constant(own):13}  "
            f"{cells.restart_miss_rate.mean():23.1%}  {(cells.theory_rank < cells.k).sum():12}"
        )
    errors = (rows.theory - rows.trained).abs()
    worst = errors.groupby([rows.system, rows.objective]).max()
    components = rows[rows.objective == "vae"].set_index(["system", "column"]).theory
    alike = rows.join(components.rename("vae"), on=["system", "column"]).vae
    print(
        f"of {rows.system.nunique()} systems; the VAE's answer for all agrees on", agreeing(alike)
    )
    print(f"a system's largest error: median {worst.groupby('system').max().median():.3f}")
    print(f"the theory's seconds: at most {rows.theory_seconds.max()}")
    for (system, name), error in worst[worst > TOLERANCE].items():
        print(f"missed: system {system}, {name}, by {error:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first system's seed")
    parser.add_argument("--systems", type=int, default=100)
    parser.add_argument("--out", type=Path, default=RESULTS)
    flags = parser.parse_args()
    torch.set_num_threads(1)
    done = set(pd.read_csv(flags.out).system) if flags.out.exists() else set()
    for seed in sorted(set(range(flags.first, flags.first + flags.systems)) - done):
        rows = compare(seed)
        with flags.out.open("a", newline="") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerows(rows)
    summarise(pd.read_csv(flags.out))
