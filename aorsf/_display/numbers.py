"""Figures for reading."""


def significant(value: float) -> str:
    """Show three significant digits, or every digit before the point.

    >>> [significant(value) for value in (0.23912, 0.5, 99.96, 123.4, 4207.3, 0.0000123)]
    ['0.239', '0.500', '100', '123', '4207', '1.23e-05']
    """
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e15 else f"{value:#.3g}"
