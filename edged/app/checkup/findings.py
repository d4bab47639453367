"""What a check says."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["ok", "note", "problem"]


@dataclass(frozen=True, slots=True)
class Finding:
    level: Severity
    kind: str  # for programs, such as `reversed`
    subject: str  # a node, a channel or a server
    text: str  # for the owner, with what to do about it
