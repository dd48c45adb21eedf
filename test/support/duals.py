"""Exact derivatives of the compiled plants: their own source, run by Python on dual numbers."""

import math
import types

import numpy as np


class Dual:
    __array_ufunc__ = None  # This makes NumPy's scalars leave the arithmetic to us.
    __slots__ = ("slope", "value")

    def __init__(self, value, slope):
        self.value = value
        self.slope = slope

    def __add__(self, other):
        return Dual(self.value + value_of(other), self.slope + _slope(other))

    def __mul__(self, other):
        return Dual(self.value * value_of(other), self.slope * value_of(other) + self.value * _slope(other))

    def __pow__(self, power):
        return Dual(self.value**power, self.slope * (power * self.value ** (power - 1)))

    def __neg__(self):
        return Dual(-self.value, -self.slope)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        ratio = self.value / value_of(other)
        return Dual(ratio, (self.slope - ratio * _slope(other)) / value_of(other))

    def __rtruediv__(self, other):
        return Dual(other, 0.0) / self

    def __abs__(self):
        return self if self.value >= 0 else -self

    def __eq__(self, other):
        return self.value == value_of(other)

    def __lt__(self, other):
        return self.value < value_of(other)

    def __le__(self, other):
        return self.value <= value_of(other)

    def __gt__(self, other):
        return self.value > value_of(other)

    def __ge__(self, other):
        return self.value >= value_of(other)

    __radd__ = __add__
    __rmul__ = __mul__


def value_of(x):
    return x.value if isinstance(x, Dual) else x


def _slope(x):
    return x.slope if isinstance(x, Dual) else 0.0


def _lifted(function, derivative):
    return lambda x: Dual(function(x.value), x.slope * derivative(x.value)) if isinstance(x, Dual) else function(x)


dual_math = types.SimpleNamespace(
    inf=math.inf,
    floor=lambda x: math.floor(value_of(x)),
    sqrt=_lifted(math.sqrt, lambda x: 0.5 / math.sqrt(x) if x else 0.0),
    copysign=lambda x, sign: abs(x) * math.copysign(1.0, value_of(sign)),
    log=_lifted(math.log, lambda x: 1 / x),
    sin=_lifted(math.sin, math.cos),
    cos=_lifted(math.cos, lambda x: -math.sin(x)),
    tan=_lifted(math.tan, lambda x: 1 / math.cos(x) ** 2),
    atan=_lifted(math.atan, lambda x: 1 / (1 + x * x)),
    tanh=_lifted(math.tanh, lambda x: 1 - math.tanh(x) ** 2),
    expm1=_lifted(math.expm1, math.exp),
)


def interpreted(kernel, **replacements):
    """Return the kernel, and all that it calls, as Python that takes dual numbers. Named callees are replaced."""
    done = {}

    def rebuilt(compiled):
        source = compiled.py_func
        if source not in done:
            names = {**source.__globals__, "math": dual_math, **replacements}
            done[source] = types.FunctionType(source.__code__, names, argdefs=source.__defaults__)
            names.update({n: rebuilt(names[n]) for n in source.__code__.co_names if hasattr(names.get(n), "py_func")})
        return done[source]

    return rebuilt(kernel)


def value_and_jacobian(function, x):
    outputs = function([Dual(float(value), slope) for value, slope in zip(x, np.eye(len(x)), strict=True)])
    return np.array([value_of(y) for y in outputs]), np.array([_slope(y) + np.zeros(len(x)) for y in outputs])
