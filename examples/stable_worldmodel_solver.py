"""Plan with one of our models under a solver of stable-worldmodel.

It needs `pip install stable-worldmodel==0.1.1 opencv-python imageio`, and a trained agent:

wm-bench train --world reacher --out arm.safetensors
python examples/stable_worldmodel_solver.py arm.safetensors [CEMSolver|MPPISolver]
"""

import sys

import stable_worldmodel as swm

import wm_bench
from wm_agents.stable_worldmodel import CostModel, PastActions
from wm_bench import worlds

TASKS = 50

agent = wm_bench.load(sys.argv[1])
ours = agent.planner
solver = getattr(swm.solver, sys.argv[2] if len(sys.argv) > 2 else "CEMSolver")(
    CostModel(agent),
    batch_size=TASKS,
    num_samples=128,
    n_steps=8,
    topk=16,
    var_scale=ours.deviation,
)
# A whole plan is carried out before the next, as LeWorldModel does.
config = swm.PlanConfig(ours.horizon, receding_horizon=ours.horizon, action_block=ours.block)

world = swm.World(
    worlds.find(agent.origin["world"]).env,
    num_envs=TASKS,
    max_episode_steps=50,
    add_pixels=False,  # Our goal envs give `pixels` and `goal` themselves.
    pre_wrappers=[lambda env: PastActions(env, agent)],
    size=agent.size,
    **agent.origin["patch"],
)
world.set_policy(swm.policy.WorldModelPolicy(solver, config))
# One task for each env: restarting those that finish early would favour the easy tasks.
results = world.evaluate(episodes=TASKS, seed=0, reset_mode="wait")
print(f"success: {results['success_rate']:.0f}%")
