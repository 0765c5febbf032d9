"""Splits an observation's values into groups, between which there is no correlation."""

import math

import torch
from torch import Tensor

LEAST_CORRELATION = 0.05
LEAST_SCORE = 4.0
"""Standard errors. Values that seldom vary can be well correlated by one coincidence."""
CHUNK = 256


def pairs(shape: tuple[int, ...]) -> Tensor:
    """(2, n) flat indices of the values to compare: in a frame neighbours, and else all."""
    indices = torch.arange(math.prod(shape))
    if len(shape) != 3:
        return torch.combinations(indices).T
    indices = indices.view(shape)
    sides = [indices.movedim(axis, 0) for axis in range(3)]
    return torch.cat([torch.stack([own[:-1], own[1:]]).flatten(1) for own in sides], 1)


def groups(values: Tensor, compared: Tensor) -> Tensor:
    """For samples (n, d), each value's group, which is known by its lowest index."""
    first, second = compared
    mean = sum(chunk.double().sum(0) for chunk in values.split(CHUNK)) / len(values)
    spread, shared, noise = torch.zeros(values.shape[1]), *torch.zeros(2, len(first))
    for chunk in values.split(CHUNK):
        centred = (chunk - torch.as_tensor(mean)).float().T.contiguous()
        products = centred[first] * centred[second]
        spread += centred.square().sum(1)
        shared += products.sum(1)
        noise += products.square_().sum(1)
    least = LEAST_CORRELATION * spread[first].sqrt() * spread[second].sqrt()
    links = compared[:, shared.abs() > torch.maximum(least, LEAST_SCORE * noise.sqrt())]
    return _connected(values.shape[1], links)


def _connected(count: int, links: Tensor) -> Tensor:
    labels, (first, second) = torch.arange(count), torch.cat([links, links.flip(0)], 1)
    while not labels.equal(lowest := labels.scatter_reduce(0, first, labels[second], "amin")):
        labels = lowest[lowest]
    return labels
