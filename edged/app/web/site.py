"""What every route of a page has in common: the guard, the login, the headers and the form of a refusal."""

import json
import logging
from collections.abc import Callable
from typing import TypeVar

from bottle import Bottle, request, response
from pydantic import ValidationError

from edged.app.web.guard import Guard, RefusedError
from edged.app.web.sessions import LASTS_S
from edged.base.documents import Section
from edged.base.errors import InputError

log = logging.getLogger(__name__)

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the rest of the policy is in the document
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
IN_THE_SIDEBAR = {"Content-Security-Policy": "frame-ancestors 'self'"}  # ingress has Home Assistant's own origin
LOGIN = "/api/login"

Body = TypeVar("Body", bound=Section)


class _Login(Section):
    password: str


def guarded_site(guard: Guard) -> Bottle:
    """Routes that are added under /api/ need the password."""

    def guarding(route: Callable[..., object]) -> Callable[..., object]:
        def guarded(**parts: str) -> object:
            peer = request.environ["REMOTE_ADDR"]
            response.headers.update(HEADERS | IN_THE_SIDEBAR if guard.is_ingress(peer) else HEADERS)
            try:
                guard.check_request(request.method, request.headers, peer)
                if request.route.rule.startswith("/api/") and request.route.rule != LOGIN:
                    guard.check_token(request.get_cookie(guard.cookie), peer)
                return route(**parts)
            except RefusedError as error:
                return _refusal(error.status, str(error))
            except InputError as error:
                return _refusal(400, str(error))
            except OSError as error:
                log.warning("The page could not read or save: %s", error)
                return _refusal(503, f"that could not be saved: {error.strerror}")

        return guarded

    def log_in() -> dict[str, object]:
        token = guard.token_for(body_as(_Login).password, request.environ["REMOTE_ADDR"])
        response.set_cookie(guard.cookie, token, max_age=LASTS_S, path="/", httponly=True, samesite="strict")
        return {}

    def log_out() -> dict[str, object]:
        guard.sessions.end(request.get_cookie(guard.cookie) or "")
        response.delete_cookie(guard.cookie, path="/")
        return {}

    site = Bottle()
    site.config["catchall"] = False  # so that the server logs a fault
    site.install(guarding)
    site.default_error_handler = lambda error: _refusal(error.status_code, "there is nothing here")
    site.route(LOGIN, "POST", log_in)
    site.route("/api/logout", "POST", log_out)
    return site


def body_as(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.body.read())
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        raise InputError(f"{'.'.join(map(str, fault['loc'])) or 'the request'}: {fault['msg']}") from error


def _refusal(status: int, text: str) -> str:
    response.status, response.content_type = status, "application/json"
    response.headers.update(HEADERS)
    return json.dumps({"error": text})
