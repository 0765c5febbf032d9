"""Push-T's dynamics without a physics engine.

A PD controller moves the pusher, which nothing pushes back. The block keeps no momentum: in each
substep it moves by what the previous substep's contacts asked of it. The constants and the order
of operations are those of gym-pusht 0.1.8 on Chipmunk.
"""

import math

import numpy as np

from wm_envs.kernel import kernel
from wm_envs.push import walls
from wm_envs.push.body import ANGLE, PUSHER_VX, PUSHER_VY, PUSHER_X, PUSHER_Y, SPIN, VX, VY, X, Y
from wm_envs.push.geometry import (
    ARENA,
    HULL,
    PUSHER_RADIUS,
    REACH,
    RECTANGLES,
    WALL_HIGH,
    WALL_LOW,
    arm,
    pusher_overlap,
)

SUBSTEPS, DT = 10, 0.01
STIFFNESS, DAMPING = 100.0, 20.0
RELATIVE_REACH = 100.0
"""A relative action of 1 puts the pusher's target this far away."""
MOMENT = 3000.0
"""The block's moment of inertia; its mass is 1."""
ITERATIONS = 10
SLOP = 0.1
"""Overlap that is left alone."""
BIAS_RATE = (1 - (0.9**60) ** DT) / DT
"""The speed at which each further pixel of overlap is undone."""

# A contact is a row: the direction n in which it pushes the block, its lever r × n, the block's
# effective mass there, the other body's speed along n, the speed that undoes the overlap, and the
# solver's running impulse towards each of those two speeds.
NX, NY, LEVER, MASS, SPEED, BIAS_SPEED, IMPULSE, BIAS_IMPULSE = range(8)

Velocity = tuple[float, float, float]


@kernel
def contact_table() -> np.ndarray:
    """Scratch space for `advance`: the pusher on both rectangles, and each vertex on two walls."""
    return np.empty((len(RECTANGLES) + 2 * len(HULL), 8))


@kernel
def step(
    which: np.ndarray, bodies: np.ndarray, actions: np.ndarray, relative: bool, solid: bool
) -> None:
    """One env step for the chosen rows of `bodies` (n, 10), under `actions` (n, 2)."""
    contacts = contact_table()
    for i in range(len(bodies)):
        if which[i]:
            advance(bodies[i], actions[i, 0], actions[i, 1], relative, solid, contacts)


@kernel
def advance(
    body: np.ndarray, ax: float, ay: float, relative: bool, solid: bool, contacts: np.ndarray
) -> None:
    """One env step of one scene, under the action (ax, ay) clipped to its range."""
    if relative:
        target_x = body[PUSHER_X] + RELATIVE_REACH * min(max(ax, -1.0), 1.0)
        target_y = body[PUSHER_Y] + RELATIVE_REACH * min(max(ay, -1.0), 1.0)
    else:
        target_x, target_y = min(max(ax, 0.0), ARENA), min(max(ay, 0.0), ARENA)
    cos, sin = math.cos(body[ANGLE]), math.sin(body[ANGLE])
    for _ in range(SUBSTEPS):
        last_x, last_y = body[PUSHER_X], body[PUSHER_Y]
        body[PUSHER_VX] += (STIFFNESS * (target_x - last_x) - DAMPING * body[PUSHER_VX]) * DT
        body[PUSHER_VY] += (STIFFNESS * (target_y - last_y) - DAMPING * body[PUSHER_VY]) * DT
        body[PUSHER_X] += body[PUSHER_VX] * DT
        body[PUSHER_Y] += body[PUSHER_VY] * DT

        body[X] += body[VX] * DT
        body[Y] += body[VY] * DT
        if body[SPIN] != 0.0:
            body[ANGLE] += body[SPIN] * DT
            cos, sin = math.cos(body[ANGLE]), math.sin(body[ANGLE])
        body[VX] = body[VY] = body[SPIN] = 0.0

        walls.fence_pusher(body, solid)
        count = 0
        near_wall = walls.within_reach(body)
        if near_wall and solid:
            walls.hold(body, cos, sin, last_x, last_y)
        if near_wall:
            count = _add_wall_contacts(body, cos, sin, contacts, count)
        # The pusher comes last, so it wins where the contacts conflict.
        count = _add_pusher_contacts(body, cos, sin, contacts, count)
        if count:
            _solve(body, contacts, count)


@kernel
def _add_pusher_contacts(
    body: np.ndarray, cos: float, sin: float, contacts: np.ndarray, count: int
) -> int:
    dx, dy = body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y]
    if dx * dx + dy * dy > (REACH + PUSHER_RADIUS) ** 2:
        return count
    for rectangle in RECTANGLES:
        depth, out_x, out_y = pusher_overlap(rectangle, dx, dy, cos, sin)
        if depth >= 0.0:
            speed = -(body[PUSHER_VX] * out_x + body[PUSHER_VY] * out_y)
            count = _add(contacts, count, dx, dy, -out_x, -out_y, depth, speed)
    return count


@kernel
def _add_wall_contacts(
    body: np.ndarray, cos: float, sin: float, contacts: np.ndarray, count: int
) -> int:
    for vertex in HULL:
        rx, ry = arm(vertex, cos, sin)
        x, y = body[X] + rx, body[Y] + ry
        if x <= WALL_LOW:
            count = _add(contacts, count, rx, ry, 1.0, 0.0, WALL_LOW - x, 0.0)
        elif x >= WALL_HIGH:
            count = _add(contacts, count, rx, ry, -1.0, 0.0, x - WALL_HIGH, 0.0)
        if y <= WALL_LOW:
            count = _add(contacts, count, rx, ry, 0.0, 1.0, WALL_LOW - y, 0.0)
        elif y >= WALL_HIGH:
            count = _add(contacts, count, rx, ry, 0.0, -1.0, y - WALL_HIGH, 0.0)
    return count


@kernel
def _add(
    contacts: np.ndarray,
    count: int,
    rx: float,
    ry: float,
    nx: float,
    ny: float,
    depth: float,
    speed: float,
) -> int:
    lever = rx * ny - ry * nx
    contacts[count, NX], contacts[count, NY], contacts[count, LEVER] = nx, ny, lever
    contacts[count, MASS] = MOMENT / (MOMENT + lever * lever)
    contacts[count, SPEED], contacts[count, BIAS_SPEED] = speed, BIAS_RATE * max(depth - SLOP, 0.0)
    contacts[count, IMPULSE] = contacts[count, BIAS_IMPULSE] = 0.0
    return count + 1


@kernel
def _solve(body: np.ndarray, contacts: np.ndarray, count: int) -> None:
    """Give the block the velocity that yields to each contact, plus one that undoes overlaps.

    Each is found on its own, by sequential impulses that are frictionless and inelastic.
    """
    push = bias = (0.0, 0.0, 0.0)
    for _ in range(ITERATIONS if count > 1 else 1):
        for c in range(count):
            push = _yield(push, contacts, c, SPEED, IMPULSE)
            bias = _yield(bias, contacts, c, BIAS_SPEED, BIAS_IMPULSE)
    body[VX], body[VY], body[SPIN] = push[0] + bias[0], push[1] + bias[1], push[2] + bias[2]


@kernel
def _yield(velocity: Velocity, contacts: np.ndarray, c: int, speed: int, total: int) -> Velocity:
    """The velocity after an impulse towards contact c's `speed`. Its `total` never pulls."""
    vx, vy, spin = velocity
    nx, ny, lever = contacts[c, NX], contacts[c, NY], contacts[c, LEVER]
    shortfall = (contacts[c, speed] - spin * lever) - (vx * nx + vy * ny)
    impulse = max(shortfall * contacts[c, MASS], -contacts[c, total])
    contacts[c, total] += impulse
    return vx + impulse * nx, vy + impulse * ny, spin + impulse * (lever * (1.0 / MOMENT))
