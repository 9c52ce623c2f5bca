"""Says where test code failed, and what it expected there."""

import ast
import contextlib
import re
import traceback

_COMPARING_CALL = re.compile(r"assert\w*(Equal|Is|equal|close)|assertion|\w*(close|equal|same)\w*")


class Evidence:
    """The place of a failure in one script."""

    def __init__(self, error: BaseException, source: str, file_name: str) -> None:
        self._source, self._lines = source, source.split("\n")
        self._places = [  # The innermost comes first.
            (frame, number)
            for frame, number in reversed(list(traceback.walk_tb(error.__traceback__)))
            if frame.f_code.co_filename == file_name and 0 < number <= len(self._lines)
        ]
        self.line = self._lines[self._places[0][1] - 1].strip() if self._places else "the tests"

    def expected(self) -> str:
        """The value that the result was compared with. If the test asserts something else, that is its line."""
        for frame, number in self._places:
            if operand := _expected_operand(self._statement(number)):
                if not any(isinstance(node, ast.Call) for node in ast.walk(operand)):
                    with contextlib.suppress(Exception):
                        code = compile(ast.Expression(operand), "<expected>", "eval")
                        return shown(eval(code, frame.f_globals, frame.f_locals))
                return ast.unparse(operand)
        return self.line

    def _statement(self, number: int) -> ast.AST:
        with contextlib.suppress(SyntaxError):  # The whole script can be megabytes, so one line is tried first.
            return ast.parse(self._lines[number - 1].strip())
        statements = [node for node in ast.walk(ast.parse(self._source)) if isinstance(node, ast.stmt)]
        around = [node for node in statements if node.lineno <= number <= (node.end_lineno or 0)]
        return around[-1] if around else ast.Pass()


def _expected_operand(statement: ast.AST) -> ast.expr | None:
    for node in ast.walk(statement):
        match node:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
                break
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[left, right, *_]):
                if _COMPARING_CALL.fullmatch(name):
                    break
    else:
        return None
    is_written_first = not any(isinstance(node, ast.Name) for node in ast.walk(left))
    return left if is_written_first else right


def shown(value: object) -> str:
    try:
        return repr(value)
    except Exception as error:
        return f"an object whose repr raises {type(error).__name__}"
