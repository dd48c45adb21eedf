"""The twin's three libraries. Functions take an array with a column for each car, and return a list of arrays."""

import numpy as np
import pytest

from sim_nodes.twin import complex_step_jacobian

# Optimising takes JAX ten times longer than everything else that a test does.
_HASTY = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
LIBRARIES = pytest.mark.parametrize("library", ["numpy", "jax", "torch"])


def mixed(weights, outputs):
    return sum(float(weight) * output for weight, output in zip(weights, outputs, strict=False))


def evaluated(library, function, inputs):
    """Return the function's values for each of the inputs."""
    module = pytest.importorskip(library)
    if library == "jax":
        with module.enable_x64(True):
            return np.array(list(map(module.jit(function, compiler_options=_HASTY), inputs)))
    return np.array([function(module.asarray(np.ascontiguousarray(x))) for x in inputs])


def differentiated(library, function, x, weights):
    """Return the values, and by the library's own means the gradient of the first ones mixed by `weights`."""
    module = pytest.importorskip(library)

    def both(x):
        outputs = function(x)
        return mixed(weights, outputs).sum(), outputs

    if library == "jax":
        with module.enable_x64(True):
            gradient, outputs = module.jit(module.grad(both, has_aux=True), compiler_options=_HASTY)(x)
        return np.array(outputs), np.array(gradient)
    if library == "torch":
        x = module.tensor(x, requires_grad=True)
        total, outputs = both(x)
        return module.stack(outputs).detach().numpy(), module.autograd.grad(total, x)[0].numpy()

    def nudged(dx):  # The cars are independent, so all are nudged at once.
        return mixed(weights, function((x.T + dx.astype(np.result_type(x, np.complex64))).T))

    return np.array(function(x)), np.moveaxis(complex_step_jacobian(nudged, np.zeros(len(x))), -1, 0)
