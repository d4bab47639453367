"""The `nodes` and `channels` settings: where readings come from, and what each clamp is clipped to."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from edged.base.documents import Identifier, Section
from firmware_bridge.layouts import Layouts, MessageLayout, columns_named

MAX_NODES = MAX_PLUGS = 64
MAX_SUMMED = 24  # two nodes of twelve clamps
RESERVED_IDS = frozenset({"time", "house", "always_on", "unexplained", "import", "export", "solar", "estimated"})


def _as_words(given: Any) -> Any:
    return " ".join(map(str, given)) if isinstance(given, list | tuple) else given


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


WordList = Annotated[str, BeforeValidator(_as_words)]
Amps = Annotated[float, Field(ge=1, le=1000)]
Degrees = Annotated[float, Field(ge=-15, le=15)]


class Calibration(Section):
    """For our own firmware. The constants mean what they do in the stock firmware, and the defaults are the board's."""

    voltage: float = Field(268.97, ge=10, le=1000)
    current: tuple[Amps, Amps, Amps, Amps] = (90.9, 90.9, 90.9, 16.67)
    lead_deg: tuple[Degrees, Degrees, Degrees, Degrees] = (3.0, 3.0, 3.0, 6.0)


class Node(Section):
    serial: str | None = Field(None, min_length=1)
    baud: int = Field(115200, ge=300, le=4_000_000)
    mqtt: str | None = None
    entity: str | None = Field(None, pattern=r"^[a-z0-9_]+\.[a-z0-9_]+$", max_length=255)  # of Home Assistant
    field: str | None = None  # where a JSON message holds its one number, such as ENERGY.Power
    on_change: bool | None = None  # a value holds until the next; by default true of smart plugs and thermometers
    columns: WordList = ""
    radio_id: int | None = Field(None, ge=0, le=255)
    codes: WordList = ""  # with `columns`, a radio layout of the owner's
    whitened: bool = False
    calibration: Calibration | None = None

    @field_validator("mqtt")
    @classmethod
    def _one_topic(cls, topic: str | None) -> str | None:
        if topic is not None and not re.fullmatch(r"[^#+\x00-\x1f]{0,255}[^#+\x00-\x1f/]/?", topic):
            raise ValueError("give one topic without wildcards, such as emon/emontx")
        if topic and "://" in topic:  # it may hold a password
            raise ValueError("give only the topic, such as emon/emontx; the broker is named in the `mqtt` section")
        return topic and topic.removesuffix("/")

    @model_validator(mode="before")
    @classmethod
    def _an_entity_holds(cls, given: Any) -> Any:
        return {"on_change": True} | given if isinstance(given, dict) and given.get("entity") else given

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if [self.serial, self.mqtt, self.entity].count(None) != 2:
            raise ValueError("give either `serial` or `mqtt` or `entity`")
        if self.entity and (misplaced := self.model_fields_set - {"entity", "on_change"}):
            raise ValueError(f"`{min(misplaced)}` means nothing for an entity")
        if misplaced := self.model_fields_set & ({"field"} if self.serial else {"baud", "radio_id", "calibration"}):
            raise ValueError(f"`{min(misplaced)}` means nothing for a node on {'serial' if self.serial else 'MQTT'}")
        if bool(self.codes) != (self.radio_id is not None and bool(self.columns)):
            raise ValueError("a radio layout needs all of `radio_id`, `columns` and `codes`")
        _ = self.layouts  # raises if `columns` or `codes` cannot be read
        return self

    @property
    def layouts(self) -> Layouts:
        if self.codes and self.radio_id is not None:
            layout = MessageLayout.parse(self.columns, self.codes.replace(" ", ""), self.whitened)
            return Layouts(radio={self.radio_id: layout})
        return Layouts(columns_named(self.columns) if self.columns else ())


class Channel(Section):
    """Written `emontx.2`, `-emontx.2` for a reversed clamp, or `{clamp: emontx.2, scale: 2}`."""

    node: Identifier
    number: int = Field(1, ge=1, le=12)
    scale: float = Field(1.0, ge=-1e6, le=1e6)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        fields = {"clamp": given} if isinstance(given, str) else given
        if not isinstance(fields, dict) or "clamp" not in fields:
            return fields
        if not (match := re.fullmatch(r"(-?)([^.]+)(?:\.(\d+))?", str(fields["clamp"]))):
            raise ValueError(f"{fields['clamp']!r} is no channel: write node.clamp, such as emontx.1")
        fields = {key: value for key, value in fields.items() if key != "clamp"}
        if match[1] and "scale" in fields:
            raise ValueError("put the minus sign on the scale")
        return {"node": match[2], "number": match[3] or 1, "scale": -1 if match[1] else 1} | fields

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float) -> float:
        if not scale:
            raise ValueError("a scale of 0 would hide the channel: leave it out instead")
        return scale

    def __str__(self) -> str:
        return f"{self.node}.{self.number}"


Summed = Annotated[tuple[Channel, ...], Field(max_length=MAX_SUMMED), BeforeValidator(_as_list)]


class Channels(Section):
    """Power into the house is positive: import, generation and a battery's discharge."""

    grid: Summed = Field(min_length=1)  # the node of the first sets the frame rate
    solar: Summed = ()
    battery: Summed = ()
    plugs: dict[Identifier, Summed] = Field(default_factory=dict, max_length=MAX_PLUGS)  # appliances with a meter
    outdoor: Channel | None = None  # the number is a temperature sensor's

    @model_validator(mode="after")
    def _counted_once(self) -> Self:
        names = [str(channel) for channel in self.clamps()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{twice[0]} is used twice")
        if taken := [plug for plug in self.plugs if plug in RESERVED_IDS]:
            raise ValueError(f"{taken[0]} is the name of a total: give the plug another")
        return self

    @property
    def supplies(self) -> tuple[Channel, ...]:
        return (*self.grid, *self.solar, *self.battery)

    def clamps(self) -> Iterator[Channel]:
        yield from self.supplies
        for channels in self.plugs.values():
            yield from channels

    def nodes(self) -> list[str]:
        """Those in use, the one that sets the frame rate first."""
        return list(dict.fromkeys(channel.node for channel in (*self.clamps(), self.outdoor) if channel))


def check_channels(nodes: Mapping[str, Node], channels: Channels) -> None:
    """What neither section can tell alone."""
    for name in channels.nodes():
        if name not in nodes:
            raise ValueError(f"channels: there is no node {name}; the nodes are {', '.join(nodes) or 'missing'}")
    for name, node in nodes.items():
        for other in (other for key, other in nodes.items() if key != name and node.serial == other.serial):
            if node.serial and (node.radio_id in (None, other.radio_id) or node.baud != other.baud):
                raise ValueError(f"nodes: {name} shares its port, so each needs its own `radio_id` and the same `baud`")
