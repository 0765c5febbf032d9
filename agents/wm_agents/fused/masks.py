"""The masks of `LocalMoments`, their windows and their moments, in one pass each way."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents.fused import kernel

ZERO, ONE = np.float32(0), np.float32(1)


class MaskMoments(torch.autograd.Function):
    """Gives (11, masks, n): the windowed and the whole mass, x, y, and seven central moments."""

    @staticmethod
    def forward(
        ctx: Any,
        weights: Tensor,
        gates: Tensor,
        colours: Tensor,
        indices: Tensor,
        places: Tensor,
        radius: float,
        shifts: int,
        tiny: float,
    ) -> Tensor:
        """`weights` (masks, 3), `gates` (masks, size²), `colours` (n, 3, pixels), `indices`
        (n, pixels), and `places` (size², 2), each pixel's x and y."""
        ctx.inputs = [t.detach().numpy() for t in (weights, gates, colours, indices, places)]
        moments = torch.empty(11, len(weights), len(indices))
        ctx.windows = np.empty((len(indices), len(weights), indices.shape[1]), np.float32)
        constants = np.float32(radius**-2), shifts, np.float32(tiny)
        arguments: list[Any] = [*ctx.inputs, *constants, ctx.windows, moments.numpy()]
        _forward(*arguments)
        ctx.save_for_backward(moments)
        return moments

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        moments, upstream = ctx.saved_tensors[0].detach().numpy(), gradients[0].contiguous().numpy()
        of_weights, of_gates = (np.zeros_like(array) for array in ctx.inputs[:2])
        _backward(*[*ctx.inputs, ctx.windows, moments, upstream, of_weights, of_gates])
        return torch.from_numpy(of_weights), torch.from_numpy(of_gates), *[None] * 6


@kernel
def _forward(
    weights: np.ndarray,
    gates: np.ndarray,
    colours: np.ndarray,
    indices: np.ndarray,
    places: np.ndarray,
    sharpness: np.float32,
    shifts: int,
    tiny: np.float32,
    windows: np.ndarray,
    moments: np.ndarray,
) -> None:
    pixels = indices.shape[1]
    xs, ys, mask = np.empty((3, pixels), np.float32)
    for n in range(len(indices)):
        _look_up(places[:, 0], indices[n], xs)
        _look_up(places[:, 1], indices[n], ys)
        for m in range(len(weights)):
            window = windows[n, m]
            _look_up(gates[m], indices[n], mask)
            _respond(weights[m], colours[n], window)
            for i in range(pixels):
                mask[i] *= window[i] * window[i]
                window[i] = ONE
            whole, x, y = _centre(mask, window, xs, ys, tiny)
            mass = whole
            for _ in range(shifts):
                for i in range(pixels):
                    far = ((xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y)) * sharpness
                    window[i] = ONE / (ONE + (far * far) * (far * far))
                mass, x, y = _centre(mask, window, xs, ys, tiny)
            # The tiny mass lies at the origin.
            xx, xy, yy = tiny * x * x, tiny * x * y, tiny * y * y
            xxx, xxy, xyy, yyy = -xx * x, -xx * y, -yy * x, -yy * y
            for i in range(pixels):
                dx, dy, weight = xs[i] - x, ys[i] - y, mask[i] * window[i]
                across, down = weight * dx * dx, weight * dy * dy
                xx, xy, yy = xx + across, xy + weight * dx * dy, yy + down
                xxx, xxy = xxx + across * dx, xxy + across * dy
                xyy, yyy = xyy + down * dx, yyy + down * dy
            for j, value in enumerate((mass, whole, x, y)):
                moments[j, m, n] = value
            for j, value in enumerate((xx, xy, yy, xxx, xxy, xyy, yyy)):
                moments[4 + j, m, n] = value / mass


@kernel
def _backward(
    weights: np.ndarray,
    gates: np.ndarray,
    colours: np.ndarray,
    indices: np.ndarray,
    places: np.ndarray,
    windows: np.ndarray,
    moments: np.ndarray,
    upstream: np.ndarray,
    of_weights: np.ndarray,
    of_gates: np.ndarray,
) -> None:
    """By a pixel's weight, μ_pq changes as (dxᵖ dy^q − μ_pq − p μ_p−1,q dx − q μ_p,q−1 dy) / mass.

    So the loss changes as a cubic in dx and dy.
    """
    pixels = indices.shape[1]
    xs, ys, gate, response, of_gate = np.empty((5, pixels), np.float32)
    g = np.empty(11, np.float32)
    for n in range(len(indices)):
        _look_up(places[:, 0], indices[n], xs)
        _look_up(places[:, 1], indices[n], ys)
        red, green, blue = colours[n, 0], colours[n, 1], colours[n, 2]
        for m in range(len(weights)):
            own, window = moments[:, m, n], windows[n, m]
            mass, x, y, xx, xy, yy = own[0], own[2], own[3], own[4], own[5], own[6]
            constant, of_whole = upstream[0, m, n], upstream[1, m, n]
            for j in range(2, 11):
                g[j] = upstream[j, m, n] / mass
            for j in range(4, 11):
                constant -= g[j] * own[j]
            gxx, gxy, gyy, gxxx, gxxy, gxyy, gyyy = g[4], g[5], g[6], g[7], g[8], g[9], g[10]
            gx = np.float32(g[2] - 3 * gxxx * xx - 2 * gxxy * xy - gxyy * yy)
            gy = np.float32(g[3] - 3 * gyyy * yy - 2 * gxyy * xy - gxxy * xx)
            _look_up(gates[m], indices[n], gate)
            _respond(weights[m], colours[n], response)
            of_red = of_green = of_blue = ZERO
            for i in range(pixels):
                dx, dy = xs[i] - x, ys[i] - y
                cubic = constant + dx * (gx + gxy * dy + dx * (gxx + gxxx * dx + gxxy * dy))
                cubic += dy * (gy + dy * (gyy + gyyy * dy + gxyy * dx))
                half = (of_whole + window[i] * cubic) * response[i]
                of_gate[i] = half * response[i]
                of_red += half * gate[i] * red[i]
                of_green += half * gate[i] * green[i]
                of_blue += half * gate[i] * blue[i]
            for c, value in enumerate((of_red, of_green, of_blue)):
                of_weights[m, c] += 2 * value
            for i in range(pixels):
                of_gates[m, np.uint32(indices[n, i])] += of_gate[i]


@kernel
def _look_up(table: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(indices)):
        values[i] = table[np.uint32(indices[i])]


@kernel
def _respond(weights: np.ndarray, colours: np.ndarray, response: np.ndarray) -> None:
    red, green, blue = weights[0], weights[1], weights[2]
    for i in range(len(response)):
        response[i] = red * colours[0, i] + green * colours[1, i] + blue * colours[2, i]


@kernel
def _centre(
    mask: np.ndarray, window: np.ndarray, xs: np.ndarray, ys: np.ndarray, tiny: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    mass, x, y = tiny, ZERO, ZERO
    for i in range(len(mask)):
        weight = mask[i] * window[i]
        mass, x, y = mass + weight, x + weight * xs[i], y + weight * ys[i]
    return mass, x / mass, y / mass
