"""A user's Python function as a step of a kernel."""

import ctypes
from collections.abc import Callable

from aorsf._core.jit.structs import STEP_PROTOTYPE


class Callback:
    """A step that gives 1 on success. Exceptions cannot cross compiled code, so it keeps them."""

    def __init__(self, action: Callable[[], None]) -> None:
        # Only Ctrl-C can strike outside the `try` below, so that is the failure until we know more.
        self.failure: BaseException = KeyboardInterrupt()

        def guarded(struct_address: int) -> float:
            try:
                action()
            except BaseException as error:
                self.failure = error
                return 0.0
            return 1.0

        self._function = STEP_PROTOTYPE(guarded)
        self.address: int = ctypes.cast(self._function, ctypes.c_void_p).value or 0
