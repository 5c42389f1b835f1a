"""Design formulas in R's notation. formulaic parses them; this names their columns and refuses what would not end."""

import ast
import math
import re
from functools import partial
from typing import Any

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator

from wherefrom.core.errors import OptionError
from wherefrom.core.samples import resolve_names

MAX_TERMS, MAX_PRODUCTS, MAX_DEGREE = 2000, 50_000, 100
CONTEXT = {"sqrt": np.sqrt, "sin": np.sin, "cos": np.cos, "abs": np.abs, "pi": np.pi}
FUNCTIONS = "log(x), log2(x), sqrt(x), sin(x), cos(x), I(x^2), poly(x, 2), bs(x, df=3) and cr(x, df=3)"
_BASES = ("poly", "bs", "cr", "cc", "cs", "scale", "standardize")  # all but their first argument are settings
_ELEMENTWISE = ("I", "log", "log2", "log10", "exp", "exp2", "exp10", "center", "np.where", "np.clip", *CONTEXT)
# Columns go by stand-in names inside a formula, so that any text can name one: `cell type`, `class`, `C`.
_STAND_IN = re.compile(r"column(\d+)_")
_AS_LABEL = re.compile(r"\b(?:C|factor|as\.factor)\(\s*(column\d+_)\s*\)")
_RANDOM = re.compile(r"\(\s*1\s*\|\s*(column\d+_)\s*\)")
_UNKNOWN_NAME = re.compile(r"`[^`]*`|(?<![\w.])(?!column\d+_|(?:True|False|(?:np\.)?pi)\b)[^\W\d][\w.]*+(?!\s*[(=])")


class SheetFormula:
    """A formula over a sheet's columns. `labels` were written as `C(x)`, and `subject` as `(1|x)`."""

    def __init__(self, text: str, columns: list[str]) -> None:
        self.text, self._columns = text, columns
        text = _AS_LABEL.sub(r"\1", coded := self._with_stand_ins(text))
        self.labels = self.columns_in(" ".join(_AS_LABEL.findall(coded)))
        subjects, text = self.columns_in(" ".join(_RANDOM.findall(text))), _RANDOM.sub("1", text)
        if "|" in text or len(subjects) > 1:
            raise OptionError(
                'A design may have one random effect, written as in "~ group + (1|patient)". With nested units, '
                "name the outermost. Enter any others as plain terms."
            )
        self.subject = subjects[0] if subjects else None
        self.terms = self._parsed(text.replace("^", "**"))
        factors = list(dict.fromkeys(factor.expr for term in self.terms for factor in term.factors))
        calls = [factor for factor in factors if not _STAND_IN.fullmatch(factor)]
        if not all(map(_is_bounded, calls)):
            raise OptionError(
                f'A function in the design "{self.text}" is unknown or too large to evaluate. Those on offer include '
                f"{FUNCTIONS}, with a degree or df of at most {MAX_DEGREE}."
            )
        self.used, self.transformed = self.columns_in(" ".join(factors)), self.columns_in(" ".join(calls))

    def stand_in(self, column: str) -> str:
        return f"column{self._columns.index(resolve_names([column], self._columns, 'sample-sheet column')[0])}_"

    def columns_in(self, coded: object) -> tuple[str, ...]:
        return tuple(self._columns[int(number)] for number in dict.fromkeys(_STAND_IN.findall(str(coded))))

    def _with_stand_ins(self, formula: str) -> str:
        response, _, text = formula.rpartition("~")
        if response.strip():
            raise OptionError(f'Start the design with ~, as in "~ {text.strip()}": the response is always expression.')
        longest_first = sorted(filter(None, self._columns), key=len, reverse=True)
        bare = "|".join(re.escape(name) for name in longest_first if not name.isdigit()) or "(?!)"
        mention = re.compile(rf"`([^`]*)`|(?<![\w.])({bare})(?![\w.]|\s*[(=])", re.IGNORECASE)
        text = mention.sub(lambda found: self.stand_in(found[1] or found[2] or ""), text)
        return _UNKNOWN_NAME.sub(lambda found: self.stand_in(found[0]), text)

    def _parsed(self, text: str) -> SimpleFormula:
        try:
            terms = Formula(text, _parser=DefaultFormulaParser(_BoundedOperators()))
        except OptionError:
            raise
        except (FormulaicError, SyntaxError, ValueError, TypeError, StopIteration, RecursionError):
            terms = None
        if not isinstance(terms, SimpleFormula):
            raise OptionError(
                f'The design "{self.text}" cannot be read. Join sheet columns with +, * or :, as in "~ batch + group".'
            )
        return terms


class _BoundedOperators(DefaultOperatorResolver):  # type: ignore[misc]
    """formulaic would expand any product or power, however many terms it has."""

    @property
    def operators(self) -> list[Operator]:
        operators = list(super().operators)
        for operator in operators:
            if operator.symbol in ("*", ":", "/", "**"):
                operator.to_terms = partial(_expanded, operator.symbol, operator.to_terms)
        return operators


def _expanded(symbol: str, expand: Any, left: Any, right: Any, context: Any) -> Any:
    power = min(int(str(next(iter(right)))), MAX_DEGREE) if symbol == "**" else 0
    products = max(len(left), 2) ** power if power else len(left) * len(right)
    if products > MAX_PRODUCTS or len(terms := expand(left, right, context=context)) > MAX_TERMS:
        raise OptionError(f"The design has too many terms to expand; the most is {MAX_TERMS:,}.")
    return terms


def _is_bounded(call: str) -> bool:
    try:
        return _is_arithmetic(ast.parse(call, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError):
        return False


def _is_arithmetic(node: ast.AST) -> bool:
    """On columns and numbers, by known functions, which takes no time."""
    match node:
        case ast.Call(function, [column, *sizes], keywords) if ast.unparse(function) in _BASES:
            named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
            settings = [*map(ast.literal_eval, sizes), named.get("df"), named.get("degree")]
            return _is_arithmetic(column) and all(n <= MAX_DEGREE for n in settings if isinstance(n, int | float))
        case ast.Call(function, arguments, keywords):
            name = ast.unparse(function)
            known = name in _ELEMENTWISE or isinstance(getattr(np, name.removeprefix("np."), None), np.ufunc)
            return known and all(map(_is_arithmetic, [*arguments, *(keyword.value for keyword in keywords)]))
        case ast.BinOp(base, ast.Pow(), power) if not re.search(rf"{_STAND_IN.pattern}|pi", ast.unparse(node)):
            # Python would work out a power of whole numbers to its last digit.
            return math.isfinite(math.pow(ast.literal_eval(base), ast.literal_eval(power)))
        case ast.BinOp() | ast.UnaryOp() | ast.Compare():
            return all(map(_is_arithmetic, ast.iter_child_nodes(node)))
        case ast.Constant(int() | float()) | ast.Name() | ast.operator() | ast.unaryop() | ast.cmpop():
            return not isinstance(node, ast.LShift)
    return ast.unparse(node) == "np.pi"
