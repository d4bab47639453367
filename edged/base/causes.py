"""What YAML's parser and pydantic refuse, in an owner's words: the cause, and what to do.

No message repeats a value, since it may be secret.
"""

import re

import yaml
from pydantic_core import ErrorDetails

_NUMBER = "a number, such as 12 or 0.25, with no unit and no comma"
_WANTED = {  # by the first word of pydantic's type of error
    "string": "one piece of text, in quotes if it has a colon or a bracket",
    "path": "the path of one file or folder",
    "float": _NUMBER,
    "finite": _NUMBER,
    "int": "a whole number, such as 12, with no unit and no comma",
    "ip": "an address in numbers, such as 127.0.0.1 or 0.0.0.0",
    "bool": "true or false",
    "date": "the date as year, month and day, as in 2026-04-01",
    **dict.fromkeys(("tuple", "list"), "a list, as in [a, b], or as lines that each begin with a dash and a space"),
    **dict.fromkeys(("model", "dict"), "keys and values, each as `key: value` on a line of its own, indented alike"),
}
_CAUSES = {  # by the whole type, and filled in from the error's context
    "greater_than": "is too small: write a number above {gt:.10g}",
    "greater_than_equal": "is too small: write {ge:.10g} or more",
    "less_than": "is too large: write a number below {lt:.10g}",
    "less_than_equal": "is too large: write {le:.10g} or less",
    "too_short": "has too few entries: give at least {min_length}",
    "too_long": "more entries than the limit of {max_length:,}: remove some",
    "string_too_short": "is too short: write {min_length} or more characters",
    "string_too_long": "is too long: shorten it to {max_length:,} characters",
    "string_pattern_mismatch": "has the wrong form: look for spaces and capitals, and see its example in the docs",
    "literal_error": "is none of the choices: write {expected}",
}

_QUOTE_IT = "Put quotes around a value that begins with a sign"
# The first that is found in the parser's words, and whether the fault lies where the parser began that part.
_SYNTAX = (
    ("escape|hexadecimal", False, "a backslash has a special meaning in double quotes: use single quotes"),
    ("quoted scalar", True, "a quote opens here and is never closed: add the closing one"),
    ("simple key", True, "this is no `key: value`. Put a colon and a space after the key, or # before a remark"),
    ("flow sequence", True, "a list opens here with [ and lacks a comma or its closing ]: add it"),
    ("flow mapping", True, "a group of keys opens here with { and lacks a comma or its closing }: add it"),
    ("flow node", False, f"a value or a closing bracket is missing, here or just above: add it. {_QUOTE_IT}"),
    ("nesting", False, "brackets are nested too deep: remove some"),
    ("tab character", False, "a tab is used to indent: use spaces"),
    (
        "mapping values",
        False,
        "a colon is out of place. Indent this line like its neighbours, see that the line above is `key: value`"
        " or begins with #, and put quotes around a value that has a colon",
    ),
    (
        "any token|anchor|alias|tag|directive|block scalar|block node|not allowed",
        False,
        f"a sign such as @, %, & or - cannot begin a key or a value. {_QUOTE_IT}, or remove it",
    ),
)
_OUT_OF_LINE = (
    "this does not fit with the lines above. Indent it like its neighbours, and see that quotes and brackets pair up"
)
_ODD_SPACE = "has a tab or a no-break space, where YAML needs plain spaces"
_FENCE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:```|~~~)")


def cause_of_value(error: ErrorDetails) -> str:
    kind = error["type"]
    if kind == "value_error":  # in the model's own words
        return error["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return "missing: add it" if isinstance(error["loc"][-1], str) else "missing: the list needs more entries"
    wanted = _WANTED.get(kind.partition("_")[0], "a value like its example in the docs")
    if error["input"] is None or error["input"] == "":
        wanted = error["ctx"]["expected"] if kind == "literal_error" else wanted
        return f"is empty: write {wanted}. Or remove the key, if it is not needed"
    if kind in _CAUSES:
        return _CAUSES[kind].format_map(error["ctx"])
    return f"write {wanted}"


def cause_of_syntax(error: yaml.MarkedYAMLError, data: bytes) -> tuple[int, str]:
    """The line to mend, and how."""
    if fence := _FENCE.search(data):
        line = line_at(data, fence.start())
        return line, "``` or ~~~ only frames an example on a web page: remove this line, and any other like it"
    words = f"{error.context} {error.problem}"
    found = ((at_start, cause) for pattern, at_start, cause in _SYNTAX if re.search(pattern, words))
    at_start, cause = next(found, (False, _OUT_OF_LINE))
    mark = error.context_mark if at_start else error.problem_mark
    line = mark.line + 1 if mark else 1
    if (odd := _line_of_odd_space(data)) and odd in (line, line - 1):
        return odd, _ODD_SPACE
    return line, cause + hint_on_spaces(data)


def hint_on_spaces(data: bytes) -> str:
    """Editors and web pages leave tabs and no-break spaces, over which the parser stumbles only later."""
    line = _line_of_odd_space(data)
    return f" (line {line} {_ODD_SPACE})" if line else ""


def line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1


def _line_of_odd_space(data: bytes) -> int | None:
    found = re.search(rb"(?m)^ *\t|(?:^ *|:)\xc2\xa0", data)
    return line_at(data, found.start()) if found else None
