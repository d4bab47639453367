"""The first start of the image, with an empty volume."""

import secrets
from pathlib import Path

import click

from edged.app.web.settings import SHORTEST_PASSWORD
from edged.base.errors import InputError
from edged.base.files import replacing

SETTINGS = Path("/data/config.yaml")
STARTER = """\
# Settings for edged. The page adds the nodes; docs/reference/configuration.md has every key.
state_dir: .
web:
  host: 0.0.0.0
  password_file: page.password
"""


def prepare(settings: Path, password: str | None) -> None:
    """The page is published beyond the container, so it always has a password."""
    secret = settings.with_name("page.password")
    if password and len(password) < SHORTEST_PASSWORD:
        raise InputError(f"EDGED_PASSWORD needs at least {SHORTEST_PASSWORD} characters")
    if password or not (settings.exists() or secret.exists()):
        write_private(secret, password or secrets.token_urlsafe(12))
    if not settings.exists():
        write_private(settings, STARTER)
    if not password and secret.exists():
        click.echo(f"To see the page's password: docker exec edged cat {secret}", err=True)


def write_private(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_text(text if text.endswith("\n") else f"{text}\n", "utf-8")
