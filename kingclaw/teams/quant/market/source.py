"""Reading and rewriting a strategy's source, without running it."""

import ast

# TRACER runs before traced code. Afterwards, either expression below gives a line, or 0.
TRACER = """
__line__, __turns__ = [0], {}
def __at__(line, value=None):
    __line__[0] = line
    return value
"""
LAST_LINE = "__line__[0]"
BUSIEST_LOOP = "max([(turns, line) for line, turns in __turns__.items()], default=(0, __line__[0]))[1]"


def parse(code: str) -> ast.Module | None:
    """None if it is not Python that this interpreter can read."""
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def traced(code: str) -> str | None:
    """The same program, which notes the line that it has reached and the turns of each running `while`."""
    tree = parse(code)
    try:
        return ast.unparse(ast.fix_missing_locations(_Traced().visit(tree))) if tree else None
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        return None


class _Traced(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list) and not isinstance(node, ast.ClassDef):
                setattr(node, field, [each for line in block for each in (*_mark(line), line)])
        return super().generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """A function that ends without `return` is blamed as a whole."""
        self.generic_visit(node)
        node.body += _mark(node)
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        """Noted once the value is ready, since the functions that it calls note lines too."""
        value = node.value or ast.Constant(None)
        return ast.Return(ast.Call(ast.Name("__at__"), [ast.Constant(node.lineno), value], []))

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        line = node.lineno
        node.body[:0] = ast.parse(f"__turns__[{line}] = __turns__.get({line}, 0) + 1").body
        return [ast.Try([node], [], [], ast.parse(f"__turns__.pop({line}, 0)").body)]


def _mark(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):  # one from __future__ must stay first
        return []
    return ast.parse(f"__line__[0] = {statement.lineno}").body
