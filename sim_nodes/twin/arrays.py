"""The array library of a call, and the few operations that the twin needs beyond the array API standard.

Components come first and the batch last, so a batch of scalars broadcasts against vectors (n, *batch), quantities
of each wheel (wheels, *batch) and matrices (n, n, *batch) alike. Every choice is a selection on real parts, which
keeps the code traceable and lets a complex step pass through it.
"""

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sim_nodes.core.errors import InvalidCommandError, MissingDependencyError

Tensor = Any  # It is a number, or an array of NumPy, JAX or PyTorch.
_COMPLEX_STEP = 1e-30


class Arrays:
    """Finds the library, the type of number and the batch's shape in nested tuples of values."""

    def __init__(self, *values: Any) -> None:
        found = [leaf for leaf in leaves(values) if hasattr(leaf, "dtype")]
        try:
            self.shape = np.broadcast_shapes(*(tuple(leaf.shape) for leaf in found))
        except ValueError:
            shapes = sorted({tuple(leaf.shape) for leaf in found})
            raise InvalidCommandError(f"refused: the shapes {shapes} do not broadcast to one batch") from None
        foreign = [leaf for leaf in found if not isinstance(leaf, np.ndarray | np.generic)]
        leading = foreign or found or [np.zeros(())]  # The arrays of JAX or PyTorch outrank NumPy's.
        xp = _namespace(leading[0])
        self.xp = xp
        inexact = {leaf.dtype for leaf in leading if xp.isdtype(leaf.dtype, ("real floating", "complex floating"))}
        self.dtype = xp.result_type(*inexact) if inexact else xp.asarray(0.0).dtype
        self.epsilon = float(xp.finfo(self.dtype).eps)
        self._complex = xp.isdtype(self.dtype, "complex floating")
        self._device = {"device": leading[0].device} if "torch" in xp.__name__ else {}  # JAX places arrays itself.

    def array(self, value: Tensor) -> Tensor:
        if getattr(value, "dtype", None) is self.dtype and not isinstance(value, np.ndarray | np.generic):
            return value
        if hasattr(value, "requires_grad"):  # PyTorch's asarray would cut the graph.
            return self.xp.astype(value, self.dtype)
        return self.xp.asarray(value, dtype=self.dtype, **self._device)

    def batch(self, value: Tensor, shape: tuple[int, ...] | None = None) -> Tensor:
        """Return the value as an array of the batch's shape, or of `shape`."""
        value = self.array(value)
        shape = shape or self.shape
        return value if tuple(value.shape) == shape else self.xp.broadcast_to(value, shape)

    def stack(self, *parts: Tensor) -> Tensor:
        """Return the parts as the components of one array."""
        shape = np.broadcast_shapes(self.shape, *(tuple(getattr(part, "shape", ())) for part in parts))
        return self.xp.stack([self.batch(part, shape) for part in parts])

    def identity(self, n: int) -> Tensor:
        return self.xp.reshape(self.array(np.eye(n)), (n, n) + (1,) * len(self.shape))

    def real(self, value: Tensor) -> Tensor:
        return self.xp.real(value) if self._complex else value

    def magnitude(self, value: Tensor) -> Tensor:
        """Return the absolute value, for conditions only."""
        return self.xp.abs(self.real(value))

    def where(self, condition: Tensor, yes: Tensor, no: Tensor) -> Tensor:
        return self.xp.where(condition, self.array(yes), self.array(no))

    def at_least(self, value: Tensor, low: Tensor) -> Tensor:
        """Return the greater of the two. Like `clip`, it lets NaN through."""
        return self.where(self.real(value - low) < 0, low, value)

    def at_most(self, value: Tensor, high: Tensor) -> Tensor:
        return self.where(self.real(value - high) > 0, high, value)

    def clip(self, value: Tensor, low: Tensor, high: Tensor) -> Tensor:
        return self.where(self.real(value - high) > 0, high, self.at_least(value, low))

    def dot(self, a: Tensor, b: Tensor) -> Tensor:
        return self.xp.sum(a * b, axis=0)

    def combine(self, directions: Tensor, amounts: Tensor) -> Tensor:
        """Return the sum over the wheels of direction times amount, which is also a matrix times a vector."""
        return self.xp.sum(directions * amounts, axis=1)

    def outer(self, directions: Tensor, weights: Tensor) -> Tensor:
        """Return the sum over the wheels of weight times d d'."""
        return self.xp.sum(directions[:, None] * (directions * weights)[None], axis=2)

    def scan(self, body: Callable[[Any, Any], tuple[Any, Any]], carry: Any, count: int) -> tuple[Any, Any]:
        """Run `carry, row = body(carry, n)` for each n. Return the last carry, and the rows, a flat tuple, stacked."""
        if self.xp.__name__ == "jax.numpy":  # Unrolled, a loop takes JAX far longer to compile.
            return importlib.import_module("jax.lax").scan(body, carry, self.xp.arange(count))
        rows = []
        for n in range(count):
            carry, row = body(carry, n)
            rows.append(row)
        return carry, tuple(self.xp.stack(column) for column in zip(*rows, strict=True))

    def repeat(self, body: Callable[[Any], tuple[Any, Any]], carry: Any, count: int) -> tuple[Any, Any]:
        """Like `scan`, but return the last row only."""
        if "Tracer" in type(carry[0]).__name__:  # Outside JAX's transforms, a scan would compile at every call.
            carry, rows = self.scan(lambda carry, _: body(carry), carry, count)
            return carry, tuple(column[-1] for column in rows)
        for _ in range(count):
            carry, row = body(carry)
        return carry, row

    def solve(self, matrix: Tensor, sides: Sequence[Tensor], basis: Tensor = None) -> list[Tensor]:
        """Solve for each right-hand side. With `basis`, a projection, solve among the twists that it keeps."""
        xp = self.xp
        batch = tuple(range(2, 2 + len(self.shape)))
        a, b = (xp.permute_dims(m, (*batch, 0, 1)) for m in (matrix, xp.stack(list(sides), axis=1)))
        if basis is None:
            x = xp.linalg.solve(a, b)
        else:
            eye = self.array(np.eye(len(matrix)))
            p = xp.permute_dims(basis, (*batch, 0, 1))
            onto = xp.matrix_transpose(p)
            x = p @ xp.linalg.solve(onto @ a @ p + eye * (1 - p), onto @ b)
        return list(xp.permute_dims(x, (len(batch) + 1, len(batch), *range(len(batch)))))


def leaves(values: Any) -> Iterator[Tensor]:
    if isinstance(values, tuple | list):
        for value in values:
            yield from leaves(value)
    else:
        yield values


def complex_step_jacobian(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Return the exact Jacobian of a function of the twin on NumPy, with the shape (*output's, *x's)."""
    x = np.asarray(x, float)
    nudges = 1j * _COMPLEX_STEP * np.eye(x.size).reshape(x.size, *x.shape)
    columns = np.stack([np.imag(function(x + nudge)) for nudge in nudges], axis=-1) / _COMPLEX_STEP
    return columns.reshape(columns.shape[:-1] + x.shape)


def _namespace(array: Tensor) -> Any:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    try:
        from array_api_compat import array_namespace
    except ImportError:
        raise MissingDependencyError("the twin needs array-api-compat for PyTorch, and for NumPy before 2") from None
    return array_namespace(array)
