"""The expression language of OpenSCENARIO 1.3: what stands between `${` and `}`.

From loosest to tightest: or; and; + -; * / %; unary - and not. Problems are ValueErrors.
"""

import math
import operator
import re
from collections.abc import Callable

from sim_nodes.core import limits
from sim_nodes.core.errors import suggestion
from sim_nodes.scenario.model.base import Value
from sim_nodes.scenario.reading.values import as_text, boolean, number, quoted

_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\$(?:::)?\w+(?:::\w+)*|\w+|\S")
_LEVELS = (("or",), ("and",), ("+", "-"), ("*", "/", "%"))
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "pi": math.pi}
_OPERATORS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,  # It is a remainder, and so has the sign of the dividend.
}


def _round(x: float) -> float:
    """Halves go away from zero."""
    fraction, _ = math.modf(x)
    return math.trunc(x) + math.trunc(2 * fraction)


def _sign(x: float) -> float:
    return math.copysign(1.0, x) if x else 0.0


# Each function has the number of its arguments.
_FUNCTIONS: dict[str, tuple[int, Callable[..., float]]] = {
    "round": (1, _round),
    "sign": (1, _sign),
    "abs": (1, abs),
    "min": (2, min),
    "max": (2, max),
    "pow": (2, math.pow),
    **{name: (1, getattr(math, name)) for name in ("floor", "ceil", "sqrt", "sin", "cos", "tan")},
    **{name: (1, getattr(math, name)) for name in ("asin", "acos", "atan")},
}


def evaluate(text: str, parameter: Callable[[str], Value]) -> Value:
    parser = _Parser(text, parameter)
    value = parser.binary(0, 0)
    parser.expect("")
    return value


def _apply(name: str, function: Callable[..., float], *operands: Value) -> float:
    numbers = [number(as_text(operand)) for operand in operands]
    try:
        result = float(function(*numbers))
    except (ArithmeticError, ValueError):
        result = math.nan
    if math.isnan(result) or (math.isinf(result) and all(map(math.isfinite, numbers))):
        raise ValueError(f"'{name}' has no finite result for {' and '.join(map(as_text, numbers))}")
    return result


def _truth(value: Value) -> bool:
    return boolean(as_text(value))


def _shown(token: str) -> str:
    return quoted(token) if token else "the end of the expression"


class _Parser:
    def __init__(self, text: str, parameter: Callable[[str], Value]) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]  # The next token is the last.
        self._parameter = parameter

    def expect(self, token: str) -> None:
        found = self._tokens.pop()
        if found != token:
            raise ValueError(f"expected {_shown(token)} but found {_shown(found)}")

    def binary(self, level: int, depth: int) -> Value:
        if level == len(_LEVELS):
            return self._operand(depth + 1)
        left = self.binary(level + 1, depth)
        while self._tokens[-1] in _LEVELS[level]:
            symbol = self._tokens.pop()
            right = self.binary(level + 1, depth)
            if symbol in _OPERATORS:
                left = _apply(symbol, _OPERATORS[symbol], left, right)
            elif symbol == "or":
                left = _truth(left) | _truth(right)
            else:
                left = _truth(left) & _truth(right)
        return left

    def _operand(self, depth: int) -> Value:
        if depth > limits.EXPRESSION_DEPTH:
            raise ValueError(f"the expression is nested more than {limits.EXPRESSION_DEPTH} levels deep")
        token = self._tokens.pop()
        if token == "-":
            return _apply("-", operator.neg, self._operand(depth + 1))
        if token == "not":
            return not _truth(self._operand(depth + 1))
        if token == "(":
            return self._arguments(1, depth)[0]
        if token in _FUNCTIONS:
            count, function = _FUNCTIONS[token]
            self.expect("(")
            return _apply(token, function, *self._arguments(count, depth))
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token.startswith("$"):
            return self._parameter(token[1:])
        if token[:1].isdigit() or token.startswith("."):
            return number(token)
        if token.isidentifier():
            hint = suggestion(token, [*_FUNCTIONS, *_CONSTANTS])
            raise ValueError(f"unknown function {quoted(token)} (a parameter starts with $); {hint}")
        raise ValueError(f"expected a value but found {_shown(token)}")

    def _arguments(self, count: int, depth: int) -> list[Value]:
        values = []
        for closing in "," * (count - 1) + ")":
            values.append(self.binary(0, depth))
            self.expect(closing)
        return values
