"""Reading a strategy's source without running it."""

import ast


def parse(code: str) -> ast.Module | None:
    """None if it is not Python that this interpreter can read."""
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
