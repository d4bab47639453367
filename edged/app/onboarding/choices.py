"""From what the owner picked to the sections that the settings file lacks."""

import os
import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Literal

import yaml
from pydantic import Field

from edged.app.checkup.prices import judge_prices
from edged.app.checkup.survey import Link
from edged.app.config import read_config
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.meter.settings import MAX_SUMMED, Node
from edged.nilm.edits.names import new_id

HOME_ID = "home"
USUAL_BAUD: int = Node.model_fields["baud"].default


class Listening(Section):
    port: str
    baud: int = Field(USUAL_BAUD, ge=300, le=4_000_000)


class BrokerLogin(Section):
    """The page may not name files, as the settings may."""

    host: str
    port: int = 1883
    username: str | None = None
    password: str | None = None


class HomeAssistantLogin(Section):
    url: str
    password: str


class Pick(Section):
    link: Link
    address: str
    clamp: int
    use: Literal["grid", "solar"]
    reversed: bool = False


class Price(Section):
    price_per_kwh: float
    standing_per_day: float | None = None
    export_per_kwh: float | None = None
    prices_entity: str | None = None


class Choices(Section):
    picks: tuple[Pick, ...] = Field(max_length=2 * MAX_SUMMED)
    timezone: str = "UTC"
    currency: str = ""
    price: Price | None = None

    def sections(self, bauds: dict[str, int]) -> dict[str, object]:
        if not any(pick.use == "grid" for pick in self.picks):
            raise InputError("choose what measures the grid")
        names: dict[tuple[Link, str], str] = {}
        channels: dict[str, list[str]] = {}
        for pick in sorted(self.picks, key=lambda pick: pick.use):
            name = names.setdefault((pick.link, pick.address), new_id(_stem(pick), names.values()))
            channels.setdefault(pick.use, []).append(f"{'-' * pick.reversed}{name}.{pick.clamp}")
        nodes = {
            name: {link: address} | ({"baud": bauds[address]} if bauds.get(address, USUAL_BAUD) != USUAL_BAUD else {})
            for (link, address), name in names.items()
        }
        sections: dict[str, object] = {"home": {"id": HOME_ID, "timezone": self.timezone}}
        sections |= {"nodes": nodes, "channels": channels}
        if self.price:
            sections["billing"] = {"currency": self.currency, "tariffs": [self.price.model_dump(exclude_none=True)]}
        return sections


def append(path: Path, sections: dict[str, object]) -> None:
    """In place, which keeps the owner's comments and needs no right to the folder. The whole is checked first."""
    addition = "".join(f"\n{yaml.safe_dump({key: value}, sort_keys=False)}" for key, value in sections.items()).encode()
    with tempfile.NamedTemporaryFile() as draft:
        draft.write(path.read_bytes() + addition)
        draft.flush()
        try:
            config = read_config(Path(draft.name))
        except InputError as error:
            raise InputError(re.sub(rf"^{re.escape(draft.name)}, line \d+: ", "", str(error))) from error
    if "billing" in sections and (finding := next(judge_prices(config.billing), None)):
        raise InputError(finding.text)
    with path.open("ab", buffering=0) as file:
        length = file.tell()
        if file.write(addition) < len(addition):
            file.truncate(length)
            raise InputError(f"{path}: the disk is full")
        if any(isinstance(section, dict) and "password" in section for section in sections.values()):
            _hide_from_others(path)
        os.fsync(file.fileno())


def _hide_from_others(path: Path) -> None:
    if path.stat().st_uid == os.geteuid():
        path.chmod(path.stat().st_mode & 0o770)


def _stem(pick: Pick) -> str:
    if pick.link == "serial":
        return "emontx"
    return PurePosixPath(pick.address).name if pick.link == "mqtt" else pick.address.partition(".")[2]
