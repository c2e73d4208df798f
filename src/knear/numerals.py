"""Numbers as people write them."""


def readable(value: float, digits: int = 4) -> str:
    """To so many digits, but a large number in full, so that a price reads as one.

    >>> readable(264913.2), readable(1987.25), readable(0.0123456), readable(3e40)
    ('264,913', '1987', '0.01235', '3e+40')
    """
    text = f"{value:z.{digits}g}"
    if not 1e4 <= abs(float(text)) < 1e15:  # a year takes no comma
        return text
    return f"{value:,.0f}" if "e" in text else f"{value:,.{digits}g}"
