"""Plane vectors, held as arrays of shape [2, rows]."""

import numpy as np

from host.arrays import Singles

TINY = np.float32(1e-6)


def dot(a: Singles, b: Singles) -> Singles:
    product: Singles = a[0] * b[0] + a[1] * b[1]
    return product


def cross(a: Singles, b: Singles) -> Singles:
    product: Singles = a[0] * b[1] - a[1] * b[0]
    return product


def length(a: Singles) -> Singles:
    return np.sqrt(dot(a, a))


def ratio(a: Singles, size: Singles) -> Singles:
    """A quotient that is finite where a size is zero."""
    return a / (size + TINY)


def polar(a: Singles) -> tuple[Singles, Singles]:
    """The length, and the direction: a unit vector, or zero for a zero vector."""
    size = length(a)
    return size, ratio(a, size)
