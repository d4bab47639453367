"""`edged teach`."""

import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from datetime import time as clock_time
from pathlib import Path
from typing import Any

import click

from edged.app.cli.configured import config_option
from edged.app.cli.tables import show_table
from edged.app.config import Config, read_config
from edged.app.teaching import changes
from edged.app.teaching.answers import Changed, LessonState
from edged.app.teaching.marking import Mark, outcome
from edged.app.web.client import Client
from edged.base.errors import InputError
from edged.io.library import read_library
from edged.io.store.database import is_in_use
from edged.ledger.episodes import questions, recent_power
from edged.nilm.devices.library import Library
from edged.nilm.edits.likeness import usual_w
from edged.nilm.edits.names import find, is_called, shown_name

POLL_S = 0.2
OWN_METER = " (has its own meter)"
PROMPTS = {
    "wait": "Leave {name} off, and everything else as it is...",
    "on": "Switch on {name} now.",
    "hold": "Seen. Leave it on...",
    "off": "Now switch it off.",
    "silent": "No readings are arriving. Check the node's power and its cable...",
    "fitting": "That is enough. Learning how it starts...",
}


@click.command()
@click.argument("name", required=False)
@click.option("--again", is_flag=True, help="Learn a known appliance again, by switching it.")
@click.option("--watts", type=float, help="State its wattage, with no switching.")
@click.option(
    "--from", "other", type=click.Path(dir_okay=False, path_type=Path), help="Take it from another home's library.yaml."
)
@click.option("--rename", metavar="NEW", help="Give it another name, or a load that edged found its first.")
@click.option("--merge-into", metavar="OTHER", help="Count it as part of another appliance.")
@click.option("--forget", is_flag=True, help="Stop looking for it, and never propose it again.")
@click.option("--restore", is_flag=True, help="Undo --merge-into, --forget or --retire.")
@click.option("--retire", type=date.fromisoformat, metavar="DATE", help="It left the home on that day; its past stays.")
@click.option("--replaced-by", metavar="OTHER", help="With --retire: the one that came in its place on that day.")
@click.option("--not-at", metavar="TIME|last", help="That run was not this appliance's. As 18:05 or 2026-03-29T18:05.")
@click.option("--was", metavar="OTHER", help="With --not-at: whose run it was.")
@click.option("--was-at", metavar="TIME|last", help="Undo a --not-at: that run was this appliance's after all.")
@click.option(
    "--mark", nargs=2, metavar="START END", help="It ran in this time: learn it from that run and all like it."
)
@click.option("--unexplained", is_flag=True, help="Without NAME: list the runs that are most worth a --mark.")
@click.option("--undo", is_flag=True, help="Without NAME: take back the last change to the appliances.")
@config_option
def teach(
    name: str | None,
    config_path: Path,
    was: str | None,
    replaced_by: str | None,
    undo: bool,
    unexplained: bool,
    **options: Any,
) -> None:
    """Teach the appliance NAME by switching it on and off, or change it. Without NAME, list the appliances."""
    asked = {option: value for option, value in options.items() if value is not None and value is not False}
    if len(asked) > 1 or (asked and name is None) or (was and "not_at" not in asked):
        raise click.UsageError("give a NAME and at most one thing to do; --was goes with --not-at")
    if replaced_by and "retire" not in asked:
        raise click.UsageError("--replaced-by goes with --retire")
    if undo and name:
        raise click.UsageError("--undo takes no NAME: it undoes the last change, whatever that was")
    if unexplained and (name or undo):
        raise click.UsageError("--unexplained goes alone")
    config = read_config(config_path)
    if unexplained:
        _list_unexplained(config)
    elif undo:
        changes.Undo().apply(config.household, time.time())
        click.echo("The last change is undone.")
    elif name is None:
        _list(read_library(config.library_path) if config.library_path.exists() else Library(), config.metered)
    elif not asked or "again" in asked:
        _tell(_lesson(config, name, bool(asked)))
    elif "mark" in asked:
        _mark(config, name, *asked["mark"])
    else:
        if asked.get("not_at") == "last":
            _refuse_if_unsettled(config, name)
        answer = _change(config, name, was or replaced_by, *asked.popitem()).apply(config.household, time.time())
        if "id" in answer:
            _tell(answer)
        else:
            click.echo("Done.")


def _mark(config: Config, name: str, start: str, end: str) -> None:
    """An end with no date is the first such time after the start."""
    start_s = _time_s(config, start)
    end_s = _time_s(config, end, datetime.fromtimestamp(start_s, config.home.timezone) + timedelta(days=1))
    learnt = outcome(Mark(name=name, start_s=start_s, end_s=end_s).begin(config.household))
    click.echo(f"{learnt.name} is learnt from that run and those like it, and is known as {learnt.id}.")


def _list_unexplained(config: Config) -> None:
    with config.household.read_ledger() as ledger:
        asked = questions(recent_power(ledger, min(time.time(), ledger.extent.last_s or time.time())))
    rows = []
    for question in asked:
        episode = question.episode
        times = (datetime.fromtimestamp(time_s, config.home.timezone) for time_s in (episode.start_s, episode.end_s))
        figures = f"{episode.power_w:,.0f} W", str(question.alike), f"{question.alike_kwh:.1f} kWh"
        rows.append([" ".join(f"{moment:%Y-%m-%dT%H:%M}" for moment in times), *figures])
    if rows:
        show_table(["start and end", "power", "like it", "together"], rows, align="<>>>")
    click.echo("Say what one was: edged teach NAME --mark START END" if rows else "No unexplained run stands out.")


def _refuse_if_unsettled(config: Config, name: str) -> None:
    """Or the run before the one that is meant would be struck."""
    runs = []
    if is_in_use(config.state_dir):
        with suppress(InputError):  # the daemon may have no page, and the change itself reports an unknown name
            runs = Client(config.web).ask(f"appliance/{find(config.household.library().appliances, name).id}")["runs"]
    if runs and not runs[0]["settled"]:
        raise InputError(
            f"its last run has not settled, so it may still change: try again within {config.settle_s / 60:.0f} minutes"
        )


def _change(config: Config, name: str, other: str | None, option: str, value: Any) -> changes.Change:
    match option:
        case "watts":
            return changes.Wattage.model_construct(name=name, power_w=value)  # the edit checks it, in its own words
        case "other":
            return changes.Import(id=name, other=changes.read_other_library(value))
        case "rename":
            return changes.Rename(id=name, name=value)
        case "merge_into":
            return changes.Merge(id=name, into=value)
        case "not_at":
            return changes.Correct(id=name, time_s=None if value == "last" else _time_s(config, value), was=other)
        case "was_at":
            return changes.Uncorrect(id=name, time_s=None if value == "last" else _time_s(config, value))
        case "retire":
            return changes.Retire(id=name, day=value, successor=other)
    return changes.Forget(id=name) if option == "forget" else changes.Restore(id=name)


def _time_s(config: Config, text: str, by: datetime | None = None) -> float:
    """A time of day is the latest such, by now or by the given time."""
    now = by or datetime.now(config.home.timezone)
    try:
        if "-" in text:
            meant = datetime.fromisoformat(text)
            return meant.replace(tzinfo=meant.tzinfo or now.tzinfo).timestamp()
        meant = datetime.combine(now, clock_time.fromisoformat(text.zfill(5)), now.tzinfo)
        return (meant - timedelta(days=meant > now)).timestamp()
    except ValueError as error:
        raise InputError(f"{text!r} is no time; write 18:05 or 2026-03-29T18:05") from error


def _lesson(config: Config, name: str, again: bool) -> LessonState:
    if not is_in_use(config.state_dir):
        raise InputError("edged is not running, so no switch could be seen; start it, or use --watts")
    known = config.household.library().appliances
    if not again and any(is_called(shown_name(device.id, device.name), name) for device in known):
        raise InputError(f"{name} is known already: add --again to teach it again, or choose another name")
    daemon = Client(config.web)
    if daemon.ask("home")["id"] != config.home.id:
        raise InputError(f"{config.web.url} is another home's page: give this one its own web.port")
    lesson: LessonState = daemon.ask("lesson/begin", {"name": name, "again": again})
    before = LessonState(prompt=None)
    try:
        while lesson["prompt"] in PROMPTS:
            if lesson["remark"] not in ("", before.get("remark")):
                click.secho(lesson["remark"], fg="yellow")
            if lesson["prompt"] != before.get("prompt"):
                words = PROMPTS[lesson["prompt"]].format(name=lesson["name"])
                click.secho(f"[{lesson['rounds']}/{lesson['wanted']}] {words}", bold=lesson["prompt"] in ("on", "off"))
            time.sleep(POLL_S)
            before, lesson = lesson, daemon.ask("lesson")
        if lesson["prompt"] == "confirm":
            sizes = f"{lesson['name']} drew {lesson['old_w']:,} W, and what you switched draws {lesson['power_w']:,} W"
            click.confirm(f"{sizes}. Replace it?", abort=True)
            lesson = daemon.ask("lesson/confirm", {})
    finally:
        with suppress(InputError):  # the daemon may have stopped
            daemon.ask("lesson/cancel", {})
    if lesson["prompt"] != "done":
        raise click.ClickException(lesson.get("remark", "the lesson was cancelled"))
    return lesson


def _tell(added: Changed) -> None:
    click.echo(f"{added['name']} is known as {added['id']}, and draws {added['power_w']:,} W.")
    for twin in added["twins"]:
        merge = "edged teach {id} --merge-into {into}".format(**twin["merge"])
        click.secho(f"It starts just like {twin['name']}. If they are the same appliance, run: {merge}", fg="yellow")


def _list(library: Library, metered: tuple[str, ...]) -> None:
    wholes, rows = library.wholes, []
    for device in (*library.devices, *library.forgotten):
        state = shown_name(device.id, device.name)
        if device.discovered and not device.name:
            state = "(no name yet" + (f"; looks like: {shown_name(device.suggestion)})" if device.suggestion else ")")
        if wholes.get(device.id) != device.id:
            state += f" (merged into {wholes[device.id]})" if device.id in wholes else " (forgotten)"
        state += f" (retired on {library.retired[device.id]})" if device.id in library.retired else ""
        state += OWN_METER * (device.id in metered)
        rows.append([device.id, f"{usual_w(device):,.0f} W", state])
    rows += [[plug, "", shown_name(plug, None) + OWN_METER] for plug in metered if plug not in library.used_ids]
    show_table(["", "", ""], rows, align="<><")
    if any(device.discovered and not device.name for device in library.appliances):
        click.echo("To name one: edged teach ID --rename NAME")
    if not (library.devices or metered):
        click.echo("No appliance is known yet.")
