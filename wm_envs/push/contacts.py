"""The contact solver: sequential impulses that are frictionless and inelastic.

Each impulse waits for the one before, which leaves most of a core idle. So the scenes that have
several contacts are solved side by side, each in a lane of the same vector instructions.
"""

import numpy as np

from wm_envs.core.kernel import inline
from wm_envs.push.body import SPIN, VX, VY
from wm_envs.push.geometry import HULL, RECTANGLES

MOMENT = 3000.0
"""The block's moment of inertia; its mass is 1."""
ITERATIONS = 10

LANES = 32
FEW = 4
"""Up to so many lanes, it is faster to leave the others out."""
MOST = len(RECTANGLES) + 2 * len(HULL)
"""The pusher on both rectangles, and each vertex on two walls."""
TABLE = (MOST + 1, 8 * LANES)
"""The shape of the table. Row c holds contact c of every lane, and the last row the velocities."""

# Where each field begins in a row; add the lane. Offsets that are constants let the compiler see
# that the lanes do not overlap. A contact has the direction n in which it pushes the block, its
# lever r × n, the block's effective mass there, the other body's speed along n, the speed that
# undoes the overlap, and the solver's running impulse towards each of those two speeds.
NX, NY, LEVER, MASS, SPEED, BIAS_SPEED, IMPULSE, BIAS_IMPULSE = range(0, 8 * LANES, LANES)
# The block has one velocity (x, y, spin) that yields to the contacts, and one that undoes overlaps.
PUSH, BIAS = 0, 3 * LANES

Vector = tuple[float, float]
Velocity = tuple[float, float, float]


@inline
def add(
    contact: np.ndarray, lane: int, arm: Vector, normal: Vector, speed: float, bias_speed: float
) -> None:
    """Write a contact, at `arm` from the centre of gravity, into a row of the table."""
    lever = arm[0] * normal[1] - arm[1] * normal[0]
    contact[NX + lane], contact[NY + lane] = normal
    contact[LEVER + lane], contact[MASS + lane] = lever, MOMENT / (MOMENT + lever * lever)
    contact[SPEED + lane], contact[BIAS_SPEED + lane] = speed, bias_speed
    contact[IMPULSE + lane] = contact[BIAS_IMPULSE + lane] = 0.0


@inline
def solve_single(table: np.ndarray, lane: int, body: np.ndarray) -> None:
    """Give the block its velocity, if it has just one contact. That takes one iteration."""
    contact, rest = table[0], (0.0, 0.0, 0.0)
    push = _yield(rest, contact, lane, SPEED, IMPULSE)
    bias = _yield(rest, contact, lane, BIAS_SPEED, BIAS_IMPULSE)
    body[VX], body[VY], body[SPIN] = push[0] + bias[0], push[1] + bias[1], push[2] + bias[2]


@inline
def solve(table: np.ndarray, counts: np.ndarray, used: int) -> None:
    """Find the velocities in the first `used` lanes, which have `counts` contacts."""
    lanes = LANES if used > FEW else used
    velocities, most = table[MOST], 0
    for lane in range(used):
        most = max(most, counts[lane])
    for lane in range(lanes):
        _store(velocities, PUSH + lane, (0.0, 0.0, 0.0))
        _store(velocities, BIAS + lane, (0.0, 0.0, 0.0))
        for c in range(counts[lane] if lane < used else 0, most):
            add(table[c], lane, (0.0, 0.0), (0.0, 0.0), 0.0, 0.0)  # It does nothing.
    for turn in range(ITERATIONS * most):
        if used > FEW:  # The compiler makes vector code only if it knows the length.
            _sweep(velocities, table[turn % most], LANES)
        else:
            _sweep(velocities, table[turn % most], used)


@inline
def _sweep(velocities: np.ndarray, contact: np.ndarray, lanes: int) -> None:
    for lane in range(lanes):
        push, bias = _load(velocities, PUSH + lane), _load(velocities, BIAS + lane)
        push = _yield(push, contact, lane, SPEED, IMPULSE)
        bias = _yield(bias, contact, lane, BIAS_SPEED, BIAS_IMPULSE)
        _store(velocities, PUSH + lane, push)
        _store(velocities, BIAS + lane, bias)


@inline
def apply(table: np.ndarray, lane: int, body: np.ndarray) -> None:
    """Give the block the velocity that `solve` found."""
    push, bias = _load(table[MOST], PUSH + lane), _load(table[MOST], BIAS + lane)
    body[VX], body[VY], body[SPIN] = push[0] + bias[0], push[1] + bias[1], push[2] + bias[2]


@inline
def _yield(velocity: Velocity, contact: np.ndarray, lane: int, speed: int, total: int) -> Velocity:
    """The velocity after an impulse towards the contact's `speed`. Its `total` never pulls."""
    vx, vy, spin = velocity
    nx, ny, lever = contact[NX + lane], contact[NY + lane], contact[LEVER + lane]
    shortfall = (contact[speed + lane] - spin * lever) - (vx * nx + vy * ny)
    impulse = max(shortfall * contact[MASS + lane], -contact[total + lane])
    contact[total + lane] += impulse
    return vx + impulse * nx, vy + impulse * ny, spin + impulse * (lever * (1.0 / MOMENT))


@inline
def _load(velocities: np.ndarray, at: int) -> Velocity:
    return velocities[at], velocities[at + LANES], velocities[at + 2 * LANES]


@inline
def _store(velocities: np.ndarray, at: int, velocity: Velocity) -> None:
    velocities[at], velocities[at + LANES], velocities[at + 2 * LANES] = velocity
