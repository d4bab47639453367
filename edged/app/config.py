"""The settings file. Each section is declared beside the code that it steers."""

from pathlib import Path
from typing import Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from edged.app.household import Household
from edged.app.web.settings import WebSettings
from edged.base.documents import Identifier, Section, read_document
from edged.base.errors import InputError
from edged.gemello.settings import GemelloSettings
from edged.io.login import Login
from edged.io.sinks.influx import InfluxSettings
from edged.io.sinks.mqtt import MqttSettings
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.ledger import Billing
from edged.meter.settings import MAX_NODES, Channels, Node, check_channels
from edged.nilm.bank.bank import SETTLE_S

DEFAULT_PATH = Path("/etc/edged/config.yaml")
REPLAY_SUFFIX = "_replay"


class HomeSettings(Section):
    id: Identifier
    timezone: ZoneInfo

    @field_validator("timezone", mode="before")
    @classmethod
    def _is_a_zone(cls, name: object) -> ZoneInfo:
        try:
            return ZoneInfo(str(name))
        except (KeyError, ValueError, OSError) as error:
            cause = f"{name!r} is no time zone" if name else "is empty"
            raise ValueError(f"{cause}; use a name such as Europe/London") from error

    @field_validator("id")
    @classmethod
    def _not_a_replay(cls, id: str) -> str:
        if id.endswith(REPLAY_SUFFIX):
            raise ValueError(f"an id that ends in {REPLAY_SUFFIX} is kept for the series that replay writes")
        return id


class Storage(Section):
    recordings_days: int = Field(30, ge=0, le=3650)  # at the full rate; 0 keeps no signal at all
    signal_years: float = Field(10, ge=0.1, le=100)  # about every 10 s, so that history can be split anew
    outbox_mb: float = Field(500, ge=0.01)  # at the default rate, 30 days of ten appliances take about a third

    @property
    def signal_days(self) -> int:
        return max(round(self.signal_years * 365.25), self.recordings_days + 1) if self.recordings_days else 0


class Unfinished(Section):
    """What may be said before there are nodes. The set-up page adds the rest."""

    home: HomeSettings | None = None
    state_dir: Path = Path("/var/lib/edged")
    mqtt: MqttSettings | None = None
    home_assistant: HomeAssistantSettings | None = None
    influxdb: InfluxSettings | None = None
    web: WebSettings = Field(default_factory=WebSettings)
    billing: Billing = Field(default_factory=Billing)
    gemello: GemelloSettings = Field(default_factory=GemelloSettings)
    storage: Storage = Field(default_factory=Storage)
    settle_s: float = Field(SETTLE_S, ge=0, le=7200)


class _AnyKeys(Section):
    model_config = ConfigDict(extra="allow")


Settings = TypeVar("Settings", bound=Unfinished)


class Config(Unfinished):
    home: HomeSettings
    nodes: dict[Identifier, Node] = Field(max_length=MAX_NODES)
    channels: Channels

    @field_validator("channels")
    @classmethod
    def _on_known_nodes(cls, channels: Channels, others: ValidationInfo) -> Channels:
        if "nodes" in others.data:
            try:
                check_channels(others.data["nodes"], channels)
            except ValueError as error:  # the message will begin with the key anyway
                raise ValueError(str(error).removeprefix("channels: ")) from error
        return channels

    @model_validator(mode="after")
    def _has_its_servers(self) -> Self:
        if not self.mqtt and (names := [name for name, node in self.nodes.items() if node.mqtt]):
            raise ValueError(f"nodes.{names[0]}: a node on MQTT needs an `mqtt` section that names the broker")
        if not self.mqtt and any(tariff.prices_topic for tariff in self.billing.with_alternatives):
            raise ValueError("billing: a `prices_topic` needs an `mqtt` section that names the broker")
        if not self.home_assistant and (names := [name for name, node in self.nodes.items() if node.entity]):
            raise ValueError(f"nodes.{names[0]}: an entity needs a `home_assistant` section with its address and token")
        if not self.home_assistant and any(tariff.prices_entity for tariff in self.billing.with_alternatives):
            raise ValueError("billing: a `prices_entity` needs a `home_assistant` section with its address and token")
        return self

    @property
    def library_path(self) -> Path:
        return self.household.library_path

    @property
    def recordings_dir(self) -> Path:
        return self.household.recordings_dir

    @property
    def household(self) -> Household:
        home, keeps_signal = self.home, bool(self.storage.signal_days)
        return Household(
            home.id, home.timezone, self.state_dir, self.billing, self.metered, self.settle_s, keeps_signal
        )

    @property
    def metered(self) -> tuple[str, ...]:
        """The appliances that have a plug or a clamp of their own."""
        return tuple(self.channels.plugs)


def read_config(path: Path) -> Config:
    """Relative paths are taken from the file's folder, so that it means the same wherever it is used from."""
    try:
        return _with_whole_paths(read_document(path, Config), path)
    except InputError as error:
        if keys_in(path) & {"nodes", "channels"}:
            raise
        read_unfinished(path)  # a misspelt key is the better thing to name
        advice = "Start edged and open its page, or write `home`, `nodes` and `channels` there"
        raise InputError(f"{path}: edged is not set up yet. {advice}") from error


def read_unfinished(path: Path) -> Unfinished | None:
    """None if the file has nodes, and so is to be read with `read_config`."""
    if "nodes" in keys_in(path):
        return None
    return _with_whole_paths(read_document(path, Unfinished), path)


def keys_in(path: Path) -> set[str]:
    return read_document(path, _AnyKeys).model_fields_set


def _with_whole_paths(settings: Settings, path: Path) -> Settings:
    folder = path.absolute().parent
    logins = {name: section.beside(folder) for name, section in settings if isinstance(section, Login)}
    paths = {"state_dir": folder / settings.state_dir, "billing": settings.billing.beside(folder)}
    return settings.model_copy(update=paths | logins)
