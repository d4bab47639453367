"""The `web` settings."""

from ipaddress import ip_address
from typing import Self

from pydantic import Field, IPvAnyAddress, field_validator, model_validator

from edged.base.errors import InputError
from edged.io.login import Login

PORT = 8230
SHORTEST_PASSWORD = 8


class WebSettings(Login):
    username: None = None  # there is one owner
    ca_file: None = None
    host: IPvAnyAddress = ip_address("127.0.0.1")
    port: int = Field(PORT, ge=1, le=65535)
    names: tuple[str, ...] = ()  # by which it may be reached, besides its addresses and this machine's own name
    ingress_from: IPvAnyAddress | None = None  # Home Assistant's Supervisor, which has seen to the login

    @field_validator("password", "password_file", mode="before")
    @classmethod
    def _not_empty(cls, given: object) -> object:
        if given in (None, ""):
            raise ValueError("is empty. Put quotes around one that begins with #, ! or &; for none, remove the line")
        return given

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        is_shut = (self.ingress_from or self.host.is_loopback) and not self.names
        if not is_shut and not (self.password or self.password_file):
            raise ValueError(
                "power data shows when people are home: beyond loopback, set `password` or `password_file`"
            )
        return self

    def checked_secret(self) -> str | None:
        if (secret := self.secret()) is not None and len(secret) < SHORTEST_PASSWORD:
            where = self.password_file or "web.password"
            raise InputError(f"{where}: the page's password needs at least {SHORTEST_PASSWORD} characters")
        return secret

    @property
    def url(self) -> str:
        """From this machine."""
        host = ("127.0.0.1", "::1")[self.host.version == 6] if self.host.is_unspecified else str(self.host)
        return f"http://[{host}]:{self.port}" if self.host.version == 6 else f"http://{host}:{self.port}"
