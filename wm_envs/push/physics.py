"""Push-T's dynamics without a physics engine.

A PD controller moves the pusher, which nothing pushes back. The block keeps no momentum: in each
substep it moves by what the previous substep's contacts asked of it. The constants and the order
of operations are those of gym-pusht 0.1.8 on Chipmunk.
"""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.push import contacts, walls
from wm_envs.push.body import (
    ANGLE,
    BODY_SIZE,
    PUSHER_VX,
    PUSHER_VY,
    PUSHER_X,
    PUSHER_Y,
    SPIN,
    VX,
    VY,
    X,
    Y,
)
from wm_envs.push.geometry import (
    ARENA,
    HULL,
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
PACE = 0.3
"""The size of the data policy's actions."""
SLOP = 0.1
"""Overlap that is left alone."""
BIAS_RATE = (1 - (0.9**60) ** DT) / DT
"""The speed at which each further pixel of overlap is undone."""

PROGRESS = np.dtype(
    [
        ("row", np.int64),
        ("substeps_left", np.int64),
        ("target_x", np.float64),
        ("target_y", np.float64),
        ("cos", np.float64),
        ("sin", np.float64),
        ("undisturbed", np.bool_),
    ],
    align=True,
)
"""A scene in the middle of a step. It is `undisturbed` if the block's velocity followed from its
pose alone: the pusher was out of reach, and no wall had to shift it."""

Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def scratch() -> Scratch:
    """Space for `advance` to work in."""
    lanes = contacts.LANES
    return np.empty(contacts.TABLE), np.empty(lanes, np.int64), np.empty(lanes, PROGRESS)


def step(
    which: np.ndarray, bodies: np.ndarray, actions: np.ndarray, relative: bool, solid: bool
) -> None:
    """One env step for the chosen rows of `bodies` (n, 10), under `actions` (n, 2)."""
    advance(which, bodies, actions, relative, solid, scratch())


@kernel
def advance(
    which: np.ndarray,
    bodies: np.ndarray,
    actions: np.ndarray,
    relative: bool,
    solid: bool,
    space: Scratch,
) -> None:
    """`step`, for kernels.

    A scene runs until it has several contacts, and then waits in a lane. When the lanes are full,
    or no scene is left to begin, they are solved together and those scenes go on.
    """
    table, counts, scenes = space
    begun = resumed = solved = waiting = 0
    while True:
        if resumed < solved:
            scenes[waiting] = scenes[resumed]
            contacts.apply(table, resumed, bodies[scenes[waiting]["row"]])
            resumed += 1
        elif begun < len(bodies) and waiting < contacts.LANES:
            row, begun = begun, begun + 1
            if not which[row]:
                continue
            _begin(scenes[waiting], row, bodies[row], actions[row], relative)
        elif waiting:
            contacts.solve(table, counts, waiting)
            resumed, solved, waiting = 0, waiting, 0
            continue
        else:
            return
        scene = scenes[waiting]
        counts[waiting] = _run(scene, bodies[scene["row"]], solid, table, waiting)
        if counts[waiting]:
            waiting += 1


@kernel
def step_alone(which: np.ndarray, actions: np.ndarray, states: np.ndarray) -> None:
    """Pushers that touch nothing but the walls. A state is the place, and then the velocity."""
    body, parts = np.zeros(BODY_SIZE), (PUSHER_X, PUSHER_Y, PUSHER_VX, PUSHER_VY)
    for i in range(len(which)):
        if which[i]:
            for j in range(4):
                body[parts[j]] = states[i, j]
            reach = PACE * RELATIVE_REACH
            x, y = states[i, 0] + reach * actions[i, 0], states[i, 1] + reach * actions[i, 1]
            for _ in range(SUBSTEPS):
                _move_pusher(body, x, y)
                walls.fence_pusher(body, True)
            for j in range(4):
                states[i, j] = body[parts[j]]


@inline
def _begin(scene: np.void, row: int, body: np.ndarray, action: np.ndarray, relative: bool) -> None:
    """The action is clipped to its range."""
    if relative:
        scene["target_x"] = body[PUSHER_X] + RELATIVE_REACH * min(max(action[0], -1.0), 1.0)
        scene["target_y"] = body[PUSHER_Y] + RELATIVE_REACH * min(max(action[1], -1.0), 1.0)
    else:
        scene["target_x"] = min(max(action[0], 0.0), ARENA)
        scene["target_y"] = min(max(action[1], 0.0), ARENA)
    scene["cos"], scene["sin"] = math.cos(body[ANGLE]), math.sin(body[ANGLE])
    scene["row"], scene["substeps_left"], scene["undisturbed"] = row, SUBSTEPS, False


@inline
def _run(scene: np.void, body: np.ndarray, solid: bool, table: np.ndarray, lane: int) -> int:
    """Take substeps until there are several contacts, and return how many; or 0 at the end."""
    while scene["substeps_left"]:
        scene["substeps_left"] -= 1
        last_x, last_y = body[PUSHER_X], body[PUSHER_Y]
        _move_pusher(body, scene["target_x"], scene["target_y"])
        walls.fence_pusher(body, solid)
        moved = _move_block(scene, body)
        if scene["undisturbed"] and not moved and not walls.pusher_near(body):
            continue  # The same contacts would give the same velocity.
        body[VX] = body[VY] = body[SPIN] = 0.0

        x, y, cos, sin = body[X], body[Y], scene["cos"], scene["sin"]
        count = 0
        if walls.within_reach(body):
            if solid:
                walls.hold(body, cos, sin, last_x, last_y)
            count = _add_wall_contacts(body, cos, sin, table, lane)
        near = walls.pusher_near(body)
        if near:  # The pusher comes last, so it wins where the contacts conflict.
            count = _add_pusher_contacts(body, cos, sin, table, lane, count)
        scene["undisturbed"] = not near and body[X] == x and body[Y] == y
        if count > 1:
            return count
        if count:
            contacts.solve_single(table, lane, body)
    return 0


@inline
def _move_pusher(body: np.ndarray, target_x: float, target_y: float) -> None:
    body[PUSHER_VX] += (STIFFNESS * (target_x - body[PUSHER_X]) - DAMPING * body[PUSHER_VX]) * DT
    body[PUSHER_VY] += (STIFFNESS * (target_y - body[PUSHER_Y]) - DAMPING * body[PUSHER_VY]) * DT
    body[PUSHER_X] += body[PUSHER_VX] * DT
    body[PUSHER_Y] += body[PUSHER_VY] * DT


@inline
def _move_block(scene: np.void, body: np.ndarray) -> bool:
    """Whether its pose changed. At rest on a wall, its velocity is too small to change it."""
    x, y, angle = body[X], body[Y], body[ANGLE]
    body[X] += body[VX] * DT
    body[Y] += body[VY] * DT
    if body[SPIN] != 0.0:
        body[ANGLE] += body[SPIN] * DT
    if body[ANGLE] != angle:
        scene["cos"], scene["sin"] = math.cos(body[ANGLE]), math.sin(body[ANGLE])
        return True
    return body[X] != x or body[Y] != y


@inline
def _add_pusher_contacts(
    body: np.ndarray, cos: float, sin: float, table: np.ndarray, lane: int, count: int
) -> int:
    dx, dy = body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y]
    for rectangle in RECTANGLES:
        depth, out_x, out_y = pusher_overlap(rectangle, dx, dy, cos, sin)
        if depth >= 0.0:
            speed = -(body[PUSHER_VX] * out_x + body[PUSHER_VY] * out_y)
            contacts.add(table[count], lane, (dx, dy), (-out_x, -out_y), speed, _undoing(depth))
            count += 1
    return count


@inline
def _add_wall_contacts(
    body: np.ndarray, cos: float, sin: float, table: np.ndarray, lane: int
) -> int:
    count = 0
    for vertex in HULL:
        r = arm(vertex, cos, sin)
        x, y = body[X] + r[0], body[Y] + r[1]
        if x <= WALL_LOW or x >= WALL_HIGH:
            inwards, depth = (1.0, WALL_LOW - x) if x <= WALL_LOW else (-1.0, x - WALL_HIGH)
            contacts.add(table[count], lane, r, (inwards, 0.0), 0.0, _undoing(depth))
            count += 1
        if y <= WALL_LOW or y >= WALL_HIGH:
            inwards, depth = (1.0, WALL_LOW - y) if y <= WALL_LOW else (-1.0, y - WALL_HIGH)
            contacts.add(table[count], lane, r, (0.0, inwards), 0.0, _undoing(depth))
            count += 1
    return count


@inline
def _undoing(depth: float) -> float:
    """The speed that undoes an overlap."""
    return BIAS_RATE * max(depth - SLOP, 0.0)
