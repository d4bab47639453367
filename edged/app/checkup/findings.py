"""What a check says."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "note", "problem"]


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    kind: str  # for programs, such as `reversed`
    subject: str  # a node, a channel or a server
    text: str  # for the owner, with what to do about it
