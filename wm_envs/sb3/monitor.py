"""Episode statistics of a native batch, in the files that Stable-Baselines3 would write."""

import os
from pathlib import Path

import numpy as np
from stable_baselines3.common.monitor import ResultsWriter
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn


class BatchMonitor(VecMonitor):
    """Given a folder, it writes env i's episodes to `{start_index + i}.monitor.csv` there."""

    def __init__(
        self,
        venv: VecEnv,
        folder: str | os.PathLike | None,
        start_index: int,
        info_keywords: tuple[str, ...] = (),
        override_existing: bool = True,
    ) -> None:
        super().__init__(venv, info_keywords=tuple(info_keywords))
        self.writers: list[ResultsWriter] = []
        if folder is not None:
            Path(folder).mkdir(parents=True, exist_ok=True)
            header = {"t_start": self.t_start, "env_id": venv.get_attr("spec", 0)[0].id}
            self.writers = [
                ResultsWriter(
                    str(Path(folder, str(i))), header, self.info_keywords, override_existing
                )
                for i in range(start_index, start_index + self.num_envs)
            ]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        if self.writers:
            for i in np.flatnonzero(dones):
                self.writers[i].write_row(infos[i]["episode"])
        return observations, rewards, dones, infos

    def close(self) -> None:
        for writer in self.writers:
            writer.close()
        super().close()
