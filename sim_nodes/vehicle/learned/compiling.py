"""How a fit uses JAX, whatever its version."""

from collections.abc import Callable
from typing import Any

import jax
import jax.experimental

float64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64  # JAX 0.8 moved it.


def jit(function: Callable[..., Any]) -> Any:
    """The arrays are tiny, so XLA's defaults would double the time to compile and gain nothing."""
    options = {"xla_backend_optimization_level": 1, "xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(abs, compiler_options=options)(0)
    except RuntimeError:  # XLA's options come and go.
        return jax.jit(function)
    return jax.jit(function, compiler_options=options)
