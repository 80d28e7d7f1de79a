"""SciPy's L-BFGS, over rescaled variables and with the same result on any machine's cores."""

from collections.abc import Callable

from dsmt.core.ragged import Array

Loss = Callable[[Array], tuple[float, Array]]  # weights to a value, and its gradient


def lbfgs(loss: Loss, start: Array, scale: Array, **options: float) -> Array:
    """The weights of least loss. Each moves in units of its `scale`, to even out the curvature."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    def scaled(variables: Array) -> tuple[float, Array]:
        value, gradient = loss(variables * scale)
        return value, gradient * scale

    # BLAS threads only wait for one another here, and their number would change the sums.
    with threadpool_limits(1, "blas"):
        found = minimize(scaled, start / scale, jac=True, method="L-BFGS-B", options=options)
    return found.x * scale
