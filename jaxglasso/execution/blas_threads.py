"""A process-wide limit of one BLAS thread.

JAX's Cholesky factorization calls BLAS, whose threads would compete with XLA's for the cores.
"""

import threading
from functools import cache
from typing import Any


class _BlasThreadLimit:
    """A reference-counted context manager: the first entry sets the limit, the last exit resets."""

    def __init__(self) -> None:
        self._lock, self._reference_count = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._limiter = _get_blas_controller().limit(limits=1)
            self._reference_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._limiter.restore_original_limits()


@cache
def _get_blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that JAX calls, so that it is found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


single_blas_thread = _BlasThreadLimit()
