"""The `home_assistant` settings."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from edged.io.login import Login


class HomeAssistantSettings(Login):
    username: None = None  # the password is a long-lived access token
    url: str

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        """It is shown in messages, so it must not carry a login."""
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./-]*)?", url, re.ASCII):
            raise ValueError("give the address alone, such as http://homeassistant.local:8123")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _has_a_token(self) -> Self:
        if not (self.password or self.password_file):
            raise ValueError("give a long-lived access token as `password` or `password_file`")
        return self
