"""Model formulas in R's notation, expanded into terms."""

import re
from collections import deque
from itertools import accumulate

# The factors that are multiplied together: names, or calls such as `log(x)`. The intercept has none.
Term = tuple[str, ...]
MAX_TERMS = 2000
_TOKEN = re.compile(r"[\w.]+\s*\(|[\w.]+|\*\*|\S")
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, ":": 3, "^": 4, "**": 4}


def parse_terms(text: str) -> list[Term]:
    """The terms of a formula's right-hand side, main effects first. Raises `SyntaxError` if it cannot be read."""
    tokens = _tokens(text)
    tokens.extendleft(["1"] if tokens and tokens[0] in "+-" else ["+", "1"])
    terms = _expression(tokens, 1)
    if tokens:
        raise SyntaxError(tokens[0])
    return sorted(terms, key=len)


def _tokens(text: str) -> deque[str]:
    """A call, or an expression in braces, is one token."""
    text, tokens, end = text.replace("{", " I(").replace("}", ")"), deque[str](), 0
    while found := _TOKEN.search(text, end):
        end = found.end()
        if found[0] != "(" and found[0].endswith("("):
            depths = list(accumulate(((letter == "(") - (letter == ")") for letter in text[end:]), initial=1))
            if 0 not in depths:
                raise SyntaxError(found[0])
            end += depths.index(0)
        tokens.append(" ".join(text[found.start() : end].split()))
    return tokens


def _expression(tokens: deque[str], least_binding: int) -> list[Term]:
    terms = _operand(tokens)
    while tokens and _BINDING.get(tokens[0], 0) >= least_binding:
        operator = tokens.popleft()
        if operator in ("^", "**") and tokens and tokens[0].isdecimal():
            base = terms
            for _ in range(min(int(tokens.popleft()), len(base)) - 1):
                terms = _combined("*", terms, base)
        elif operator in "+-" and tokens and tokens[0] == "0":
            tokens.popleft()
            terms = _combined("-" if operator == "+" else "+", terms, [()])
        else:
            terms = _combined(operator, terms, _expression(tokens, _BINDING[operator] + 1))
    return terms


def _operand(tokens: deque[str]) -> list[Term]:
    token = tokens.popleft() if tokens else ""
    if token == "(":
        terms = _expression(tokens, 1)
        if tokens and tokens.popleft() == ")":
            return terms
    elif token == "1":
        return [()]
    elif token[:1].isalpha():
        return [(token,)]
    raise SyntaxError(token)


def _combined(operator: str, left: list[Term], right: list[Term]) -> list[Term]:
    if operator in ("^", "**") or (operator not in "+-" and len(left) * len(right) > MAX_TERMS):
        raise SyntaxError(operator)
    if operator == "-":
        return [term for term in left if set(term) not in map(set, right)]
    outer = [tuple(name for term in left for name in term)] if operator == "/" else left
    products = [] if operator == "+" else [tuple(dict.fromkeys(one + other)) for one in outer for other in right]
    kept = {"+": left + right, "*": left + right, "/": left, ":": []}[operator]
    distinct: dict[frozenset[str], Term] = {}
    for term in kept + products:
        distinct.setdefault(frozenset(term), term)
    return list(distinct.values())
