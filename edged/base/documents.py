"""YAML that people edit, checked against a model, with each fault named by its line."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from edged.base.causes import cause_of_syntax, cause_of_value, hint_on_spaces, line_at
from edged.base.errors import InputError

MAX_BYTES = 4_000_000  # a library of 200 devices is under 1 MB
MAX_VALUES = 100_000  # a learnt device has 40 to 200; each may become a fault to report, at a cost in memory
MAX_CHARS = 4096  # of one key or value; tokens are the longest
MAX_DEPTH = 20


class Section(BaseModel):
    """A part of a document. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _safe_everywhere(text: str) -> str:
    if not (0 < len(text) <= 48 and set(text) <= set("abcdefghijklmnopqrstuvwxyz0123456789_")):
        raise ValueError(f"{text!r} is no id: use 1 to 48 lower-case letters, digits and underscores")
    return text


Identifier = Annotated[str, AfterValidator(_safe_everywhere)]
"""Needs no escaping in a topic, a tag, a column name or a URL."""

Model = TypeVar("Model", bound=BaseModel)
KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


def read_document(path: Path, model: type[Model]) -> Model:
    """Scalars reach the model as text, so that it decides what `off`, `010` and `12:30` mean, not YAML 1.1."""
    data = _bytes_of(path)
    lines = dict[KeyPath, int]()
    try:
        events = yaml.parse(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if (content := _Builder(events, lines).document()) is None:  # as a failed copy leaves it
            raise InputError(f"{path}: the file is empty: fill it in, or bring back a copy")
        return model.model_validate(content)
    except _LineError as error:
        raise InputError(f"{path}, {error}{hint_on_spaces(data)}") from error
    except yaml.MarkedYAMLError as error:
        line, cause = cause_of_syntax(error, data)
        raise InputError(f"{path}, line {line}: {cause}") from error
    except yaml.reader.ReaderError as error:
        cause = "not UTF-8 text, or a control character: type the line again, and save the file as UTF-8"
        raise InputError(f"{path}, line {line_at(data, error.position)}: {cause}") from error
    except ValidationError as error:
        errors = error.errors(include_url=False)
        raise InputError(f"{path}, {_explain(errors, lines)}{hint_on_spaces(data)}") from error


def _bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe or a device has no size to ask for
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
    return data


class _LineError(Exception):
    def __init__(self, event: Any, cause: str) -> None:
        super().__init__(f"line {event.start_mark.line + 1}: {cause}")


class _Builder:
    """Parser events to dictionaries, lists and text, noting the line of each."""

    def __init__(self, events: Any, lines: dict[KeyPath, int]) -> None:
        self._events = events
        self._lines = lines

    def document(self) -> object:
        content = None
        for event in (event for event in self._events if isinstance(event, yaml.NodeEvent)):
            if content is None:
                content = self._value(event, ())
            elif self._value(event, ()) is not None:
                raise _LineError(event, "a second document begins here: remove the --- before it")
        return content

    def _value(self, event: Any, keys: KeyPath) -> object:
        self._lines.setdefault(keys, event.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES:
            raise _LineError(event, f"the file has more than the limit of {MAX_VALUES:,} values")
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in ("", "~", "null") else _text(event)
        if isinstance(event, yaml.AliasEvent):
            raise _LineError(event, "aliases (*name) are not supported: write the value out, or put it in quotes")
        if len(keys) > MAX_DEPTH:
            raise _LineError(event, f"nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[object] = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                items.append(self._value(item, (*keys, len(items))))
            return items
        entries: dict[str, object] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _LineError(key, "a key must be plain text: remove the brackets, or put quotes around them")
            if _text(key) in entries:
                raise _LineError(key, f"{_as_key(key.value)} is given twice: remove one, or join the two")
            self._lines[*keys, key.value] = key.start_mark.line + 1 if key.start_mark else 1
            entries[key.value] = self._value(next(self._events), (*keys, key.value))
        return entries


def _text(scalar: yaml.ScalarEvent) -> str:
    if len(scalar.value) > MAX_CHARS:
        raise _LineError(scalar, f"a value is longer than the limit of {MAX_CHARS:,} characters")
    return str(scalar.value)


def _as_key(text: str) -> str:
    """Where the space after a colon is missing, a key runs on into its value, which may be secret."""
    return re.sub(r"(?s)[:=].*|(?<=password)\s.*", "...", text)


def _explain(errors: Sequence[ErrorDetails], lines: dict[KeyPath, int]) -> str:
    """One fault. An unknown key comes first, since it is often why another is missing. Values may be secret."""
    error = min(errors, key=lambda error: error["type"] != "extra_forbidden")
    keys = tuple(key for key in error["loc"] if key != "[key]")  # pydantic's mark for a fault in the key itself
    line = next((lines[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in lines), 1)
    if error["type"] == "extra_forbidden" and error["input"] is None:  # as in {password:x} and {password: a,b}
        keys = keys[:-1]
        cause = "an unknown key with no value. Put a space after each colon, and quotes around a value with a comma"
    elif error["type"] == "extra_forbidden":
        missing = [str(other["loc"][-1]) for other in errors if other["type"] == "missing"]
        meant = difflib.get_close_matches(str(keys[-1]), missing, 1)
        cause = "unknown key" + (
            f"; did you mean {meant[0]}?" if meant else ": mend its spelling or its indent, or remove it"
        )
    else:
        cause = cause_of_value(error)
    return f"line {line}: " + (f"{'.'.join(_as_key(str(key)) for key in keys)}: " if keys else "") + cause
