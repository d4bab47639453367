import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from edged.app.config import read_config
from edged.app.daemon.page import Page
from edged.app.web.guard import TRIES, Guard, RefusedError
from edged.app.web.server import MOST_BODY_BYTES, MOST_HEADER_BYTES
from edged.app.web.settings import WebSettings
from edged.base.errors import InputError
from rigs.daemons import Rig, edged, write_settings
from rigs.pages import site

PASSWORD = "open sesame"
RENAME = "POST", "/api/rename", {"id": "kettle", "name": "Urn"}
PROJECT = Path(__file__).parents[3]
OFFER = PROJECT / "systemd/offer_page.sh"


@pytest.fixture
def settings(tmp_path):
    """As the installer first writes them."""
    return Path(shutil.copy(PROJECT / "config.example.yaml", tmp_path))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with site(tmp_path_factory.mktemp("home")) as home:
        yield home


def test_by_default_it_listens_on_loopback_alone(home, settings):
    assert read_config(settings).web.url == "http://127.0.0.1:8230"
    rows = [line.split() for table in ("tcp", "tcp6") for line in Path(f"/proc/net/{table}").read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{home.port:04X}")]
    assert listening == [f"0100007F:{home.port:04X}"]


@pytest.mark.parametrize("web", [{"host": "0.0.0.0"}, {"host": "::"}, {"names": ["power.example"]}])
def test_any_other_address_or_name_is_refused_without_a_password(tmp_path, web):
    with pytest.raises(InputError, match=r"line \d+: web: .*password"):
        read_config(write_settings(tmp_path, web=web))


def test_an_empty_password_file_stops_the_daemon(tmp_path):
    (tmp_path / "page.password").write_text("\n")
    result = edged("run", "--config", write_settings(tmp_path, web={"password_file": "page.password"}))
    assert (result.returncode, "page.password: the page's password needs at least 8" in result.stderr) == (2, True)


def test_with_a_password_nothing_is_read_or_changed_before_signing_in(tmp_path):
    with site(tmp_path, web={"password": PASSWORD}) as home:
        for path in ("home", "now", "health", "lesson", "appliances", "appliance/kettle", "usage/year/2026"):
            assert home.request("GET", f"/api/{path}").status == 401
        assert home.request(*RENAME).status == home.request(*RENAME, Cookie=f"edged_{home.port}=x").status == 401
        assert "flat7" not in home.request("GET", "/").text
        cookie = home.request("POST", "/api/login", {"password": PASSWORD}).headers["Set-Cookie"]
        assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
        assert home.request(*RENAME, Cookie=cookie.split(";")[0]).status == 200


def test_passwords_cannot_be_tried_in_quick_succession(tmp_path):
    with site(tmp_path, web={"password": PASSWORD}) as home:
        tries = [*["wrong"] * TRIES, PASSWORD]
        assert [home.request("POST", "/api/login", {"password": one}).status for one in tries] == [401] * TRIES + [429]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_another_site_cannot_make_a_change(home, headers, status):
    before = home.library
    assert home.request(*RENAME, **headers).status == status
    assert home.library == before


def test_no_other_site_may_frame_or_read_it_and_a_link_changes_nothing(home):
    page = home.request("GET", "/", Origin="http://elsewhere.example")
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in page.text
    assert "Access-Control-Allow-Origin" not in home.request("OPTIONS", "/api/forget").headers
    assert home.request("GET", "/api/forget?id=kettle").status == 400
    assert not home.library.forgotten


@pytest.mark.parametrize("host", ["elsewhere.example", "localhost.elsewhere.example", "127.0.0.1.example:80", ""])
def test_a_foreign_host_header_gets_nothing(home, host):
    assert home.request("GET", "/api/home", Host=host).status == 403
    assert home.request(*RENAME, Host=host, Origin=f"http://{host}").status == 403
    assert home.request("GET", "/api/home", Host=f"localhost:{home.port}").status == 200


def test_a_malformed_host_header_gets_nothing(home):
    refused = 400, 403  # by waitress from 3.1, and otherwise by the guard
    assert home.request("GET", "/api/home", Host="[").status in refused
    assert home.request(*RENAME, Host="[", Origin="http://[").status in refused


def test_a_listed_name_is_answered(tmp_path):
    with site(tmp_path, web={"password": PASSWORD, "names": ["Power.example"]}) as home:
        assert home.request("GET", "/", Host="power.example").status == 200


def test_an_opened_page_answers_to_addresses_and_the_machine_s_name_and_to_no_other():
    guard = Guard(WebSettings(host="0.0.0.0", password=PASSWORD))
    for host in ("192.0.2.7:8230", "[2001:db8::7]:8230", f"{socket.gethostname().partition('.')[0]}.local:8230"):
        guard.check_request("GET", {"Host": host}, "127.0.0.1")
    with pytest.raises(RefusedError, match="that name"):
        guard.check_request("GET", {"Host": "elsewhere.example:8230"}, "127.0.0.1")


def test_a_body_past_the_limit_is_refused_before_it_is_sent(home):
    assert home.request("POST", "/api/offered", b"", Content_Length=str(MOST_BODY_BYTES + 1)).status == 413


def test_headers_past_the_limit_are_refused(home):
    assert home.request("GET", "/", Cookie="x" * MOST_HEADER_BYTES).status == 431


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("rename", b"{", "Invalid JSON"),
        ("rename", b"[" * 5000, "Invalid JSON"),
        ("rename", {"id": "kettle"}, "name: Field required"),
        ("rename", {"id": "kettle", "name": "a\nb"}, "one line"),
        ("rename", {"id": "kettle", "name": "x" * 101}, "100 characters"),
        ("rename", {"id": "kettle", "name": "toaster"}, "already"),
        ("merge", {"id": "kettle", "into": "urn"}, "no appliance is called 'urn'"),
        ("wattage", {"name": "Urn", "power_w": -5}, "between"),
        ("correct", {"id": "kettle"}, "no such run"),
        ("offered", {"text": "devices: [{id: 1}]"}, "that file, line 1"),
        ("lesson/finish", {}, "at least 2 rounds"),
    ],
)
def test_a_bad_request_is_told_why_and_changes_nothing(home, path, body, cause):
    before, answer = home.library, home.request("POST", f"/api/{path}", body)
    assert (answer.status, home.library) == (400, before)
    assert cause in answer.json["error"]


def test_a_name_reaches_no_topic_tag_or_spreadsheet_cell(tmp_path, mosquitto, influxd):
    name, heard = '=cmd|"x",a b=1 #+/ {{1}}', mosquitto.listen()
    with site(tmp_path, None, broker=mosquitto, database=influxd) as home:
        assert (id := home.post("wattage", name=name, power_w=1500)["id"]) == "cmd_x_a_b_1_1"
        home.run(1500, 300, 1200)
        home.rig.deliver()
    assert {row["device"] for row in influxd.query("SELECT * FROM edged_event")} == {id}
    assert not any("cmd" in message.topic for message in heard.messages)
    assert heard.json("homeassistant/device/edged_flat7/config")[-1]["components"][f"{id}_power"]["name"].startswith(
        name
    )
    assert edged("export", "--config", tmp_path / "config.yaml", "--out", tmp_path / "out").returncode == 0
    cells = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert id in cells
    assert "=" not in cells


def test_a_port_in_use_costs_only_the_page(tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as other:
        with Rig(write_settings(tmp_path, web={"port": other.getsockname()[1]})) as rig, Page(rig.daemon) as page:
            rig.feed([360] * 11)
            assert (page.served, rig.totals_wh["house"]) == (False, pytest.approx(10))
        assert "web.port" in caplog.text


@pytest.mark.parametrize("answers", ["\n", "n\n", "y\n", "y\nshort\nshort\n"])
def test_the_installer_opens_nothing_unless_it_is_given_a_password(settings, answers):
    before = settings.read_text()
    subprocess.run([OFFER, settings], input=answers, text=True, capture_output=True, check=True)
    assert settings.read_text() == before


def test_the_installer_offers_once_to_open_the_page_behind_a_password(settings):
    password = r' a"$b\ #c%s'
    for _ in range(2):
        answers = f"y\nfirst try\nsecond try\n{password}\n{password}\n"
        subprocess.run([OFFER, settings], input=answers, text=True, capture_output=True, check=True)
    web = read_config(settings).web
    assert (str(web.host), web.checked_secret()) == ("0.0.0.0", password)
    assert web.password_file.stat().st_mode & 0o777 == 0o640
