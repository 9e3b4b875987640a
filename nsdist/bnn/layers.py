"""Dense layers whose weights are slices of one flat vector, written once for NumPy and for TensorFlow.

`xp` is the array namespace. Features run along the second-last axis and rows along the last, so that the long
axis is the contiguous one. Any leading axes of the weights count draws from their posterior.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = Any
Namespace: TypeAlias = Any
Activation = Literal["sigmoid", "tanh", "softplus", "relu", "silu"]


def softplus(xp: Namespace, x: Array) -> Array:
    return xp.maximum(x, 0.0) + xp.log1p(xp.exp(-xp.abs(x)))


ACTIVATIONS: dict[Activation, Callable[[Namespace, Array], Array]] = {
    "sigmoid": lambda xp, x: 0.5 + 0.5 * xp.tanh(0.5 * x),
    "tanh": lambda xp, x: xp.tanh(x),
    "softplus": softplus,
    "relu": lambda xp, x: xp.maximum(x, 0.0),
    "silu": lambda xp, x: (half := 0.5 * x) + half * xp.tanh(half),
}


@dataclass(frozen=True)
class Stack:
    """Layers of the given widths, inputs first, with the activation between them and none after the last.

    The flat vector holds, layer by layer, the matrix (outputs, inputs) by rows and then the biases.
    """

    widths: Sequence[int]
    activation: Activation

    @property
    def size(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(self.widths))

    def matrices(self, start: int = 0) -> list[tuple[int, int, int]]:
        """Return where each layer's matrix starts, and its shape, if the stack's own weights begin at `start`."""
        found = []
        for inputs, outputs in itertools.pairwise(self.widths):
            found.append((start, outputs, inputs))
            start += (inputs + 1) * outputs
        return found

    def initial_weights(self, generator: np.random.Generator) -> Array:
        parts = []
        for inputs, outputs in itertools.pairwise(self.widths):
            parts += [generator.normal(0.0, 1 / math.sqrt(inputs), inputs * outputs), np.zeros(outputs)]
        return np.concatenate(parts).astype(np.float32)

    def __call__(self, xp: Namespace, weights: Array, x: Array) -> Array:
        draws, start = tuple(weights.shape[:-1]), 0
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(self.widths)):
            if layer:
                x = ACTIVATIONS[self.activation](xp, x)
            middle = start + inputs * outputs
            matrix = xp.reshape(weights[..., start:middle], (*draws, outputs, inputs))
            x = xp.matmul(matrix, x) + xp.reshape(weights[..., middle : middle + outputs], (*draws, outputs, 1))
            start = middle + outputs
        return x
