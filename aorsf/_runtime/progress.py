"""A one-line progress bar for terminals and notebooks."""

import sys
import time

_PATIENCE = 2.0
_REDRAW_EVERY = 0.1
_WIDTH = 30


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    """Shown at once if `verbose`, never if it is False, and otherwise once a job drags on."""

    def __init__(self, label: str, total: float, verbose: bool | None) -> None:
        self._label, self._total = label, total
        self._enabled = _someone_is_watching() if verbose is None else verbose
        self._started = time.monotonic()
        self._next_draw = self._started + (0.0 if verbose else _PATIENCE)
        self._drawn = False

    def show(self, done: float) -> None:
        if self._enabled and time.monotonic() >= self._next_draw:
            self._draw(done, end="")

    def close(self, done: float) -> None:
        if self._drawn:
            self._draw(done, end="\n")

    def _draw(self, done: float, end: str) -> None:
        now, share = time.monotonic(), min(done / self._total, 1.0) if self._total else 1.0
        elapsed = now - self._started
        clock = f"{elapsed / share - elapsed:.0f} s left" if 0 < share < 1 else f"{elapsed:.1f} s"
        bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH, "-")
        # Notebooks paint stderr as an error.
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        print(f"\r{self._label} [{bar}] {share:4.0%} {clock:<13}", end=end, file=stream, flush=True)
        self._drawn, self._next_draw = True, now + _REDRAW_EVERY
