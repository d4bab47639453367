"""How to be let in by a server: the settings that the broker, the database and Home Assistant share."""

import os
import ssl
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from edged.base.documents import Section
from edged.base.errors import InputError


class Login(Section):
    username: str | None = Field(None, min_length=1)
    password: SecretStr | None = None
    password_file: Path | None = None
    ca_file: Path | None = None  # by default the system's authorities are trusted

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give `password` or `password_file`, not both")
        return self

    def beside(self, folder: Path) -> Self:
        """With relative paths taken from this folder, or from systemd's credentials where one has that name."""
        files = {"password_file": self.password_file, "ca_file": self.ca_file}
        return self.model_copy(update={key: _located(name, folder) for key, name in files.items() if name})

    def secret(self) -> str | None:
        if self.password_file:
            return self.password_file.read_text("utf-8-sig", "replace").rstrip("\r\n")
        return self.password.get_secret_value() if self.password else None

    def trust(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"{self.ca_file}: no certificate can be read from it: {error.strerror}") from error


def _located(name: Path, folder: Path) -> Path:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and (credential := credentials / name).exists():
        return credential
    return folder / name
