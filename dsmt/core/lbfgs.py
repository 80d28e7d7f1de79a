"""SciPy's L-BFGS, on rescaled variables, with the same result for any number of cores."""

from collections.abc import Callable

lazy from scipy.optimize import minimize
lazy from threadpoolctl import threadpool_limits

from dsmt.core.ragged import Array

Loss = Callable[[Array], tuple[float, Array]]  # weights to a value, and its gradient


def lbfgs(loss: Loss, start: Array, scale: Array, **options: float) -> Array:
    """Minimise `loss`. Each weight is measured in units of its `scale`, as a preconditioner."""

    def scaled(variables: Array) -> tuple[float, Array]:
        value, gradient = loss(variables * scale)
        return value, gradient * scale

    # BLAS threads only wait for one another here, and their number would change the sums.
    with threadpool_limits(1, "blas"):
        found = minimize(scaled, start / scale, jac=True, method="L-BFGS-B", options=options)
    return found.x * scale
