"""The zone that a file states for its times apart from the times themselves: in a name, a title or a column."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.timing import HOUR_S

_OFFSET = re.compile(
    r"(?:utc|gmt)[ _]?(?P<sign>[-+]|plus|minus)[ _]?(?P<hours>1[0-4]|0?\d)"
    r"(?:[:._]?(?P<minutes>[03]0|45)|\.(?P<half>5))?(?!\d)",
    re.IGNORECASE,
)
_BARE_OFFSET = re.compile(r"(?:^|(?<=[\s(\[]))(?=[-+]\d\d:?\d\d(?:$|[)\]]))")
_BEFORE_CITIES = re.compile(r"\) [^\W\d]{3}")  # as Windows names a zone: (UTC+01:00) Amsterdam, Berlin
_UTC = re.compile(r"(?<!o)utc|gmt|greenwich|[(\[]z[)\]]", re.IGNORECASE)
_REGION = re.compile(r"etc/gmt[-+]\d\d?|[a-z]+/[a-z_/-]+")
_ZONE_ALONE = re.compile(rf"(?:{_OFFSET.pattern}|{_REGION.pattern}|utc|[-+]\d\d:\d\d)(?: \(.*\))?", re.IGNORECASE)
_ABBREVIATIONS = (
    re.compile(r"(?<=[(\[/])[A-Z]{1,3}[TZ](?=[)\]/])|(?<=[a-z)\]:] )[A-Z]{2,3}[TZ]\b"),
    re.compile(r"(?<=[\s_(\[/])[a-z]{1,2}(?:[sde]t|es?z)(?=\W*$)", re.IGNORECASE),  # as in time_cet
)
_SPELT_OUT = re.compile(  # as in (Central European Time), and not (local time)
    r"[(\[](?!(?:local|date|start|end|unix|epoch|clock) time)((?:[a-z]+ )+time)[)\]]|(\w+ standard time)", re.IGNORECASE
)
_UNCLEAR_OFFSET = re.compile(r"(?:utc|gmt)[ _]?[-+]?0?[1-9]\d?(?!\d)[:.]?\d*", re.IGNORECASE)
_ELSEWHERE = "--file-timezone and the zone of the times, such as UTC+1 or Europe/Berlin"


@dataclass(frozen=True, slots=True)
class StatedZone:
    text: str
    zone: tzinfo
    standard_time: timezone | None = None  # what a name such as CET may mean all year, instead of the zone's clock


def file_zone_named(name: str) -> tzinfo:
    """A name such as Europe/Berlin, or a fixed offset such as UTC+1."""
    if offset := _OFFSET.fullmatch(name):
        return _fixed(offset)
    return home_zone_named(name)


def home_zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(f"{name!r} is no time zone; use a name such as Europe/London") from error


def exact_zone_in(text: str) -> StatedZone | None:
    """One that means the same to every reader: Europe/Berlin, UTC+1 or UTC."""
    text = _BARE_OFFSET.sub("UTC", re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", text)))
    if regions := [region for region in _REGION.findall(text.lower()) if not re.search("time|date|^./", region)]:
        for key in available_timezones():
            if key.lower() in regions:
                return StatedZone(key, ZoneInfo(key))
    if offset := _OFFSET.search(text):
        return StatedZone(str(_fixed(offset)), _fixed(offset))
    return StatedZone("UTC", UTC) if _UTC.search(text) else None


def is_exact_zone(cell: str) -> bool:
    """Whether it holds such a zone and nothing else. A bare offset needs its colon, or it could be a reading."""
    return bool(_ZONE_ALONE.fullmatch(cell.strip()) and exact_zone_in(cell.strip()))


def zone_in(text: str, home: tzinfo | None) -> StatedZone | None:
    """An abbreviation can mean several zones, so it must be one of the home's. Raises ValueError if it is not."""
    exact = exact_zone_in(text)
    found = list(dict.fromkeys(each.upper() for pattern in _ABBREVIATIONS for each in pattern.findall(text)))
    found += ["".join(word[0] for word in "".join(name).upper().split()) for name in _SPELT_OUT.findall(text)]
    if (offset := _UNCLEAR_OFFSET.search(text)) and not _OFFSET.fullmatch(offset[0].rstrip(":.")):
        raise ValueError(f"{offset[0]} is not a clear offset; give {_ELSEWHERE}")
    is_windows_name = exact and isinstance(exact.zone, timezone) and _BEFORE_CITIES.search(text)
    if not is_windows_name and (not set(found) - {"GMT"} or (exact and "GMT" not in found)):
        return exact
    stated = exact.text if exact and is_windows_name else "/".join(found)
    if home is None:
        raise ValueError(f"{stated} can mean several zones; give the home's with --timezone, such as Europe/Berlin")
    seasons = [datetime(2026, month, 15, tzinfo=home) for month in (1, 7)]
    offsets = {str(season.tzname()): timezone(season.utcoffset() or timedelta()) for season in seasons}
    offsets |= {str(offset): offset for offset in offsets.values()} if is_windows_name else {}
    if stated in offsets:
        return StatedZone(stated, home, offsets[stated])
    if set(found) <= {*offsets, *(name[0] + name[-1] for name in offsets)} and found:  # CET/CEST, or PT for PST and PDT
        return StatedZone(stated, home)
    raise ValueError(f"the times are in {stated}, which is not a name of the time in {home}; give {_ELSEWHERE}")


def doubt_about(stated: StatedZone, wall_s: Floats, time_s: Floats, home: tzinfo | None) -> tuple[int, str] | None:
    """The first row that belies a stated zone, and what to do. `wall_s` is as written, and `time_s` as it was read."""
    if stated.standard_time:
        rows = np.flatnonzero(np.abs(wall_s - time_s - stated.standard_time.utcoffset(None).total_seconds()) > 1)
        advice = (
            f"the times are said to be in {stated.text}, which {home} does not use on this date. If they change "
            f"with the clocks give --file-timezone {home}, and if not --file-timezone {stated.standard_time}"
        )
        return (int(rows[0]), advice) if len(rows) else None
    if home is None or not isinstance(stated.zone, timezone) or len(wall_s) < 4:
        return None
    steps_s = np.diff(wall_s)
    usual_s = np.median(steps_s)
    for row in np.flatnonzero(np.abs(np.abs(steps_s - usual_s) - HOUR_S) <= min(abs(usual_s) / 2, 60)) + 1:
        around = (datetime.fromtimestamp(time_s[row] + hours * HOUR_S, home).utcoffset() for hours in (-3, 3))
        if len(set(around)) > 1:
            return int(row), (
                f"the times are said to be in {stated.text}, but here they jump as the clocks of {home} do. If they "
                f"follow those clocks give --file-timezone {home}, and if not --file-timezone {stated.text}"
            )
    return None


def _fixed(offset: re.Match[str]) -> timezone:
    ahead = timedelta(hours=int(offset["hours"]), minutes=30 if offset["half"] else int(offset["minutes"] or 0))
    return timezone(-ahead if offset["sign"].lower() in ("-", "minus") else ahead)
