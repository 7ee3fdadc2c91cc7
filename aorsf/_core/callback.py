"""A user's Python function as a step of a kernel."""

import ctypes
from collections.abc import Callable, Generator

from aorsf._core.jit.structs import STEP_PROTOTYPE


class Callback:
    """A step that gives 1 on success, or 0 and is not to be run again.

    Exceptions cannot cross compiled code, so it keeps them. ctypes would drop one that escaped
    and hand the kernel an arbitrary number. A signal such as Ctrl-C raises its own on entry to
    the next Python function, before any `try`; a generator resumes inside its `try` instead.
    """

    failure: BaseException

    def __init__(self, action: Callable[[], None]) -> None:
        calls = self._serve(action)
        next(calls)
        self._function = STEP_PROTOTYPE(calls.send)
        self.address: int = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def _serve(self, action: Callable[[], None]) -> Generator[float, int]:
        try:
            yield 1.0
            while True:
                action()
                yield 1.0
        except GeneratorExit:
            raise
        except BaseException as error:
            self.failure = error
        yield 0.0
