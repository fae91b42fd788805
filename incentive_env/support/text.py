"""Text forms such as `beta(6,4)` and `epsilon-greedy(epsilon=0.1)`, parsed as data and never evaluated."""

import ast
import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from incentive_env.support.errors import InputError

Built = TypeVar("Built")

_LONGEST = 100_000
_FORM = re.compile(r"\s*([A-Za-z][\w.-]*)\s*(\(.*\))?\s*", re.DOTALL)


class Call(NamedTuple):
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def apply(self, factory: Callable[..., Built]) -> Built:
        signature = inspect.signature(factory)
        try:
            signature.bind(*self.args, **self.kwargs)
        except TypeError as error:
            takes = ", ".join(signature.parameters) or "no arguments"
            raise InputError(f"{self.name} takes {takes}: {error}") from None
        return factory(*self.args, **self.kwargs)


def parse_call(text: str) -> Call:
    """Split `name(arguments)` into its parts. The arguments are literals; the brackets are optional."""
    if len(text) > _LONGEST:
        raise InputError(f"a text form may have at most {_LONGEST:,} characters, not {len(text):,}")
    problem = InputError(f"cannot read {text!r}: expected a name, then numbers or quoted text in brackets")
    form = _FORM.fullmatch(text)
    if form is None:
        raise problem
    try:
        call = ast.parse(source := "f" + (form[2] or "()"), mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise problem
        args = tuple(_literal(node, source) for node in call.args)
        kwargs = {str(keyword.arg): _literal(keyword.value, source) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise problem from None
    if len(kwargs) < len(call.keywords):
        raise InputError(f"cannot read {text!r}: an argument is given twice")
    for node in ast.walk(call):
        if isinstance(node, ast.Dict) and len(_literal(node, source)) < len(node.keys):
            raise InputError(f"cannot read {text!r}: a key is given twice")
    return Call(form[1].lower(), args, kwargs)


def _literal(node: ast.expr, source: str) -> Any:
    """A Python literal, in which `nan` and `inf` are numbers.

    A bare word or another text form stands for its own text, so that `paid(epsilon-greedy(epsilon=0.1))` and
    `beliefs=[beta(7,4),beta(1,1)]` need no inner quotes, which shells treat differently.
    """
    if isinstance(node, ast.Name) and node.id.lower() in ("nan", "inf"):
        return float(node.id)
    if isinstance(node, ast.List | ast.Tuple):
        items = [_literal(item, source) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    if isinstance(node, ast.Name | ast.Call | ast.BinOp):
        text = ast.get_source_segment(source, node) or ""
        if _FORM.fullmatch(text):
            return text
    return ast.literal_eval(node)


def number_text(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return repr(float(value)).removesuffix(".0")
