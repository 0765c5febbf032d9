"""A policy gradient in CleanRL's style, one file and no framework: python cleanrl_loop.py"""

import gymnasium as gym
import torch
from gymnasium.vector import AutoresetMode

ENVS, ROLLOUT, UPDATES, DISCOUNT = 256, 20, 100, 0.8

torch.manual_seed(0)
# In this mode every step is a real transition; an episode's last observation is in the info.
envs = gym.make_vec("wm_envs:SpectralModes-v0", ENVS, autoreset_mode=AutoresetMode.SAME_STEP)
envs = gym.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=ENVS)
policy = torch.nn.Linear(*envs.single_observation_space.shape, *envs.single_action_space.shape)
torch.nn.init.zeros_(policy.weight)
optimiser = torch.optim.Adam(policy.parameters(), 0.01)

observations, _ = envs.reset(seed=0)
for _ in range(UPDATES):
    rollout = []
    for _ in range(ROLLOUT):
        choice = torch.distributions.Normal(policy(torch.from_numpy(observations)), 0.15)
        actions = choice.sample()
        observations, rewards, terminated, truncated, _ = envs.step(actions.numpy())
        log_probability = choice.log_prob(actions).sum(-1)
        rollout.append(
            (log_probability, torch.tensor(rewards), torch.tensor(terminated | truncated))
        )

    loss, returns = 0, 0
    for log_probability, rewards, done in reversed(rollout):
        returns = rewards + DISCOUNT * returns * ~done
        loss -= (log_probability * (returns - returns.mean())).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

print(f"cost per step: {-sum(envs.return_queue) / sum(envs.length_queue):.2f}")
