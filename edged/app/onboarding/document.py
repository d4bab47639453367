"""The set-up page as one HTML text, in the style of the page that follows it."""

import secrets
from importlib.resources import files
from string import Template

ASSETS = files("edged.app.onboarding") / "assets"
SHARED_STYLE = files("edged.app.web") / "assets" / "style.css"


def document() -> str:
    page, script, own_style = ((ASSETS / f"setup.{kind}").read_text("utf-8") for kind in ("html", "js", "css"))
    style = SHARED_STYLE.read_text("utf-8") + own_style
    return Template(page).substitute(nonce=secrets.token_urlsafe(18), style=style, script=script)
