"""The arm's equations of motion, as MuJoCo integrates them for dm_control's model.

A state begins with the shoulder's and the wrist's angles, and then their velocities.
"""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel

TURN = 2 * math.pi
LINK = 0.12
RADIUS = 0.01
"""Of the links and of the finger."""
WRIST_LIMIT = math.radians(160)
SUBSTEPS, DT = 2, 0.02
GEAR, DAMPING = 0.05, 0.01
UPPER, LOWER, COUPLING = 7.871365113e-4, 1.886735828e-4, 2.739468794e-4
"""The terms of the mass matrix."""
LIMIT_TIME, LIMIT_WIDTH, LIMIT_WEIGHT = 0.038, 0.001, 20740.548732
"""Of the wrist's soft limit: its time constant, the depth over which it stiffens, and MuJoCo's
estimate of the joint's inverse inertia."""
LANDMARK = (0.0, 0.15)
"""The data's reward is minus the finger's distance from here."""
COSINE, SINE = (
    tuple((-1) ** n / math.factorial(2 * n + odd) for n in range(10, -1, -1)) for odd in (0, 1)
)
BLOCK = 128
"""Arms that are stepped together."""

Arm = tuple[float, float, float, float]


@kernel
def advance(state: np.ndarray, shoulder_action: float, wrist_action: float) -> None:
    """One env step, in place."""
    arm = state[0], state[1], state[2], state[3]
    for _ in range(SUBSTEPS):
        arm = _substep(arm, shoulder_action, wrist_action)
    state[0], state[1], state[2], state[3] = arm


@kernel
def step(which: np.ndarray, actions: np.ndarray, states: np.ndarray) -> None:
    """`advance` for the chosen arms. They are transposed, for the sake of vector code."""
    block = np.empty((6, BLOCK))
    for first in range(0, len(which), BLOCK):
        count = min(BLOCK, len(which) - first)
        for i in range(count):
            for j in range(4):
                block[j, i] = states[first + i, j]
            block[4, i], block[5, i] = actions[first + i, 0], actions[first + i, 1]
        for _ in range(SUBSTEPS):
            for i in range(count):
                arm = block[0, i], block[1, i], block[2, i], block[3, i]
                arm = _substep(arm, block[4, i], block[5, i])
                block[0, i], block[1, i], block[2, i], block[3, i] = arm
        for i in range(count):
            if which[first + i]:
                for j in range(4):
                    states[first + i, j] = block[j, i]


@inline
def _substep(arm: Arm, shoulder_action: float, wrist_action: float) -> Arm:
    q1, q2, v1, v2 = arm
    u1, u2 = min(max(shoulder_action, -1.0), 1.0), min(max(wrist_action, -1.0), 1.0)
    cos, sin = cos_sin(q2)
    cos, sin = COUPLING * cos, COUPLING * sin
    m11, m12, m22 = UPPER + LOWER + 2 * cos, LOWER + cos, LOWER
    f1 = GEAR * u1 - DAMPING * v1 + sin * (2 * v1 + v2) * v2
    f2 = GEAR * u2 - DAMPING * v2 - sin * v1 * v1
    if abs(q2) > WRIST_LIMIT:
        determinant = m11 * m22 - m12 * m12
        f2 += _limit(q2, v2, (m11 * f2 - m12 * f1) / determinant, m11 / determinant)
    # The damping is integrated implicitly.
    m11, m22 = m11 + DAMPING * DT, m22 + DAMPING * DT
    scale = DT / (m11 * m22 - m12 * m12)
    v1, v2 = v1 + scale * (m22 * f1 - m12 * f2), v2 + scale * (m11 * f2 - m12 * f1)
    return q1 + DT * v1, q2 + DT * v2, v1, v2


@inline
def cos_sin(angle: float) -> tuple[float, float]:
    """By their series, within 1e-15 over a turn. A call to the C library is never vector code."""
    halves = np.rint(angle * (1 / math.pi))
    rest = angle - halves * math.pi
    square, cos, sin = rest * rest, 0.0, 0.0
    for term in range(len(COSINE)):
        cos, sin = cos * square + COSINE[term], sin * square + SINE[term]
    sign = 1 - 2 * abs(halves - 2 * np.rint(halves / 2))
    return sign * cos, sign * rest * sin


@inline
def _limit(angle: float, velocity: float, acceleration: float, mobility: float) -> float:
    """The torque on a wrist that is past its limit, and would otherwise have `acceleration`."""
    inwards, depth = -math.copysign(1.0, angle), abs(angle) - WRIST_LIMIT
    x = min(depth / LIMIT_WIDTH, 1.0)
    impedance = 0.9 + 0.05 * (2 * x * x if x < 0.5 else 1 - 2 * (1 - x) ** 2)
    wanted = -2 * inwards * velocity / LIMIT_TIME + impedance * depth / LIMIT_TIME**2
    softness = LIMIT_WEIGHT * (1 - impedance) / impedance
    return inwards * max(0.0, (wanted - inwards * acceleration) / (mobility + softness))


@inline
def finger_distance(state: np.ndarray, x: float, y: float) -> float:
    """From a point. The shoulder is at the origin, and y points up."""
    q1, q12 = state[0], state[0] + state[1]
    dx, dy = LINK * (math.cos(q1) + math.cos(q12)) - x, LINK * (math.sin(q1) + math.sin(q12)) - y
    return math.sqrt(dx * dx + dy * dy)


@inline
def finger_may_be_within(state: np.ndarray, x: float, y: float, distance: float) -> bool:
    """Of a point, judged by rough sines that put the finger within 0.001 of its place."""
    q1, q12 = state[0], state[0] + state[1]
    dx = LINK * (_rough_sin(q1 + TURN / 4) + _rough_sin(q12 + TURN / 4)) - x
    dy = LINK * (_rough_sin(q1) + _rough_sin(q12)) - y
    near = dx * dx + dy * dy <= (distance + 0.001) * (distance + 0.001)
    return near | (abs(q1) + abs(q12) > 1e9)  # So many turns cost the rough sines their digits.


@inline
def _rough_sin(angle: float) -> float:
    """Within 0.0011: a parabola for each half turn, mixed with its square."""
    turns = angle * (1 / TURN)
    turns -= np.rint(turns)
    parabola = 8 * turns * (1 - 2 * abs(turns))
    return parabola * (0.775 + 0.225 * abs(parabola))


@kernel
def data_rewards(states: np.ndarray) -> np.ndarray:
    rewards = np.empty(len(states))
    for i in range(len(states)):
        rewards[i] = -finger_distance(states[i], *LANDMARK)
    return rewards


@inline
def wrap(angle: float) -> float:
    """Into [−π, π)."""
    angle += math.pi
    if abs(angle) > 8 * TURN:
        return angle % TURN - math.pi
    # The same bits as the slow `%`: TURN ends in three zero bits, so the product is exact.
    angle -= int(angle / TURN) * TURN
    return angle + (TURN if angle < 0.0 else 0.0) - math.pi
