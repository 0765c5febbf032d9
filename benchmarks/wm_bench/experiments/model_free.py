"""PPO and SAC from Stable-Baselines3 on the linear world, as reference scores."""

import time
from dataclasses import dataclass, replace
from typing import Any

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import train_and_plan
from wm_bench.linear.data import ENV_ID, ENVS_PER_SEED, PLANNING, TRAINING, ModeEpisodes
from wm_bench.report import linear
from wm_bench.report.section import LABELS, Section
from wm_bench.report.text import listed
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows

AGENTS = ("ppo", "sac", "no-action", "oracle")
DISCOUNT = 0.9
"""No mode remembers much beyond ten steps."""


@dataclass(frozen=True)
class ModelFreeSettings:
    test: train_and_plan.ModesSettings
    envs: int = 32
    """Envs that step side by side."""
    ppo_steps: int = 400_000
    """Env steps on which PPO trains."""
    sac_steps: int = 100_000
    """Env steps on which SAC trains. One gradient step follows each step of all envs."""


def run(cell: Cell, settings: ModelFreeSettings, worker: Worker) -> Outcome:
    if cell.objective not in ("ppo", "sac"):
        return train_and_plan.run(cell, {}, settings.test, worker)
    # Here, so that other experiments do not wait for the import.
    from stable_baselines3 import PPO, SAC
    from stable_baselines3.common.vec_env import VecNormalize

    from wm_envs.sb3 import make_vec_env

    envs = VecNormalize(make_vec_env(ENV_ID, settings.envs), norm_obs=False, gamma=DISCOUNT)
    shared: dict[str, Any] = {"gamma": DISCOUNT, "learning_rate": 1e-3, "batch_size": 256}
    shared |= {"seed": cell.seed, "device": "cpu"}  # Networks this small are slower on a GPU.
    agent: PPO | SAC
    if cell.objective == "ppo":
        policy = {"log_std_init": -1.5}
        agent = PPO("MlpPolicy", envs, n_steps=64, n_epochs=5, policy_kwargs=policy, **shared)
    else:
        network = {"net_arch": [64, 64]}
        agent = SAC(
            "MlpPolicy", envs, ent_coef="auto_0.01", tau=0.02, policy_kwargs=network, **shared
        )
    envs.seed(cell.seed * ENVS_PER_SEED + TRAINING)
    started = time.perf_counter()
    agent.learn(settings.ppo_steps if cell.objective == "ppo" else settings.sac_steps)
    seconds = time.perf_counter() - started
    test = ModeEpisodes({}, cell.seed, settings.test.planning_episodes, PLANNING)
    costs = test.costs(lambda observations: agent.predict(observations, deterministic=True)[0])
    return Outcome({"cost": float(costs.mean()), "train_seconds": seconds}, costs.tolist())


def section(rows: Rows) -> Section:
    costs = [
        f"{LABELS[agent]} {rows.where(objective=agent).mean('cost'):.2f}"
        for agent in rows.present("objective", AGENTS)
    ]
    return Section(
        "Without a model",
        f"The cost per step: {listed(costs)}.",
        "PPO and SAC see the whole observation and the reward of the default system's task A. "
        "They are tested on the same episodes as the planners.",
        [linear.cost_picture(rows, {"task-a": "task A"})],
    )


_TEST = train_and_plan.presets(latent=3)
_FULL = ModelFreeSettings(_TEST["laptop"])

EXPERIMENT = Experiment(
    "model-free",
    ENV_ID,
    ("task-a",),
    {
        "smoke": replace(_FULL, test=_TEST["smoke"], envs=4, ppo_steps=256, sac_steps=128),
        "demo": replace(_FULL, ppo_steps=100_000, sac_steps=50_000),
        "laptop": _FULL,
    },
    "reference",
    run,
    section,
    objectives=(),
    references=AGENTS,
    shrunk=lambda own, share: replace(
        own, ppo_steps=round(share * own.ppo_steps), sac_steps=round(share * own.sac_steps)
    ),
)
