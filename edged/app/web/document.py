"""The page as one HTML text that needs nothing else, whether it is served or saved."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

SCRIPTS = (
    "dom",
    "formats",
    "api",
    "charts",
    "now",
    "history",
    "usage",
    "appliances",
    "unnamed",
    "teach",
    "health",
    "app",
)


def document(saved: Mapping[str, Any] | None = None) -> str:
    """With `saved` views, by their paths, it asks no server."""
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    server = "self" if saved is None else "none"
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
        f"connect-src '{server}'; base-uri 'none'; form-action 'none'"
    )
    data = json.dumps(saved, separators=(",", ":")).replace("<", "\\u003c")  # so that no name can end the element
    return Template(_asset("page.html")).substitute(policy=policy, style=style, script=script, saved=data)


def _asset(name: str) -> str:
    return (files("edged.app.web") / "assets" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
