"""The page as one HTML text that needs nothing else, whether it is served or saved."""

import base64
import json
import secrets
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

ASSETS = files("edged.app.web") / "assets"


def document(saved: Mapping[str, Any] | None = None) -> str:
    """With `saved` views, by their paths, it asks no server."""
    nonce, server = secrets.token_urlsafe(18), "self" if saved is None else "none"
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; "
        f"connect-src '{server}'; base-uri 'none'; form-action 'none'"
    )
    data = json.dumps(saved, separators=(",", ":")).replace("<", "\\u003c")  # so that no name can end the element
    page, style = ((ASSETS / name).read_text("utf-8") for name in ("page.html", "style.css"))
    return Template(page).substitute(policy=policy, nonce=nonce, style=style, modules=_import_map(), saved=data)


@cache
def _import_map() -> str:
    """Each module lies in the map itself. So there is no build step, and a report is still one file."""
    imports = {}
    for module in (file for file in (ASSETS / "modules").iterdir() if file.name.endswith(".js")):
        source = module.read_bytes() + f"//# sourceURL={module.name}".encode()
        imports[f"edged/{module.name}"] = f"data:text/javascript;base64,{base64.b64encode(source).decode()}"
    return json.dumps({"imports": imports})
