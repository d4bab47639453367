"""What a short listen says about the nodes and their clamps. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from edged.app.checkup.findings import Finding
from edged.io.sources.health import NodeHealth
from edged.meter.house import key_of
from edged.meter.limits import MAX_POWER_W
from edged.meter.meter import Arrival
from edged.meter.pace import rate_hz
from edged.meter.settings import Channel, Channels

BACKWARDS_W = -40.0  # below a clamp's noise and an inverter's draw at night
IMBALANCE_W = -150.0  # two nodes do not read at the same moment
SLOW_HZ = 1.0
ASSUMED_V = (110.0, 120.0, 230.0, 240.0)  # what stock firmware prints with no adapter

Heard = Mapping[str, Sequence[Arrival]]


def judge_node(health: NodeHealth, heard: Sequence[Arrival], may_be_quiet: bool) -> Iterator[Finding]:
    name = health.node
    if health.problem and not (health.silent and health.rejected > health.readings):  # rejections say more
        yield Finding("problem", "silent" if health.silent else "unreachable", name, health.problem)
    elif not heard:
        yield _silence(health, may_be_quiet)
    if not heard:
        return
    rate = rate_hz([arrival.at_s for arrival in heard])
    yield Finding("ok", "rate", name, _pace(rate))
    if health.rejected > 1:  # the port may have opened in mid-line
        yield Finding(
            "problem", "damaged", name, f"{health.rejected} lines rejected; the last: {health.last_rejection}"
        )
    if _lacks_adapter(heard):
        text = "has no AC adapter or voltage sensor, so it cannot tell import from export. Plug that in"
        yield Finding("problem", "no_adapter", name, f"{text}, then restart the emonTx")


def _pace(rate: float) -> str:
    if not rate:
        return "one reading so far"
    return f"{rate:.3g} readings a second" if rate > 0.9 else f"a reading every {round(1 / rate, 1):g} s"


def _silence(health: NodeHealth, may_be_quiet: bool) -> Finding:
    if health.rejected:
        return Finding("problem", "damaged", health.node, f"every line was rejected; the last: {health.last_rejection}")
    said = f" It said: {health.last_remark}" if health.last_remark else ""
    if may_be_quiet:
        text = f"sent no reading. If it reports only changes, switch its load.{said}"
        return Finding("note", "quiet", health.node, text)
    if health.retained:
        text = "has sent nothing new; the broker has only an old, retained message. Is the sender running?"
        return Finding("problem", "retained", health.node, text)
    return Finding("problem", "silent", health.node, f"sent no reading. Check its power, and the port or topic.{said}")


def _lacks_adapter(heard: Sequence[Arrival]) -> bool:
    latest, volts = heard[-1].values, {arrival.values.get("v1_v") for arrival in heard}
    steady = len(heard) > 1 and len(volts) == 1 and latest.get("v1_v") in ASSUMED_V
    return steady or latest.get("ac") == 0 or ("battery_v" in latest and "s1_va" in latest)


def judge_channels(channels: Channels, heard: Heard) -> Iterator[Finding]:
    watts = {channel: _watts(channel, heard) for channel in channels.clamps() if heard.get(channel.node)}
    for channel in (channel for channel, power_w in watts.items() if power_w is None):
        given = [str(clamp) for clamp in range(1, 13) if key_of("power", clamp, heard[channel.node][-1].values)]
        text = f"is not reported; the node gives clamps {', '.join(given) or 'none'}. Plug it in, and restart the node"
        yield Finding("problem", "missing", str(channel), text)
    outdoor = channels.outdoor
    said = {key for arrival in heard.get(outdoor.node, ()) for key in arrival.values} if outdoor else set()
    if outdoor and said and not key_of("temperature", outdoor.number, said):
        yield Finding("problem", "missing", str(outdoor), "has no temperature: is the sensor connected?")
    known = {channel: power_w for channel, power_w in watts.items() if power_w is not None}
    for channel, power_w in known.items():
        if abs(power_w) > MAX_POWER_W:
            text = f"reads {power_w:,.0f} W, past the limit of {MAX_POWER_W:,.0f}, so it is not used. Check its scale"
            yield Finding("problem", "impossible", str(channel), text)
    yield from _directions(channels, known)
    for channel in channels.grid:
        if known.get(channel) == 0:
            yield Finding("note", "zero", str(channel), "reads 0 W: is it plugged in, and around one wire only?")
    if 0 < rate_hz([arrival.at_s for arrival in heard.get(channels.grid[0].node, ())]) < SLOW_HZ:
        text = (
            "is fast enough to find the larger appliances. Faster readings would tell more of them apart: "
            "with the emonTx on a USB cable, `edged node PORT` says how fast it can go"
        )
        yield Finding("note", "slow", channels.grid[0].node, text)


def _directions(channels: Channels, watts: Mapping[Channel, float]) -> Iterator[Finding]:
    generates = bool(channels.solar or channels.battery)
    two_way = (*channels.battery, *(channels.grid if generates else ()))
    backwards = [channel for channel, power_w in watts.items() if power_w < BACKWARDS_W and channel not in two_way]
    for channel in backwards:
        unless = " If the home is exporting, list its `solar` channel instead" if channel in channels.grid else ""
        yield Finding("problem", "reversed", str(channel), f"reads {watts[channel]:.0f} W. {_turn(channel)}{unless}")
    if generates and not backwards and all(channel in watts for channel in channels.supplies):
        house_w = sum(watts[channel] for channel in channels.supplies)
        is_idle = all(abs(watts[channel]) < -BACKWARDS_W for channel in (*channels.solar, *channels.battery))
        least_w = BACKWARDS_W if is_idle else IMBALANCE_W  # at night nothing can be out of step
        for channel in (channel for channel in two_way if house_w < least_w and watts[channel] < BACKWARDS_W):
            text = f"makes the house use {house_w:.0f} W, so it may be the wrong way round. {_turn(channel)}"
            yield Finding("problem", "reversed", str(channel), text)


def _turn(channel: Channel) -> str:
    flipped = f"{'-' * (channel.scale > 0)}{channel}"
    written = flipped if abs(channel.scale) == 1 else f"{{clamp: {channel}, scale: {-channel.scale:g}}}"
    return f"Turn the clamp round, or write {written} in `channels`."


def _watts(channel: Channel, heard: Heard) -> float | None:
    readings = (arrival.values for arrival in heard[channel.node])
    powers_w = [values[key] for values in readings if (key := key_of("power", channel.number, values))]
    return median(powers_w) * channel.scale if powers_w else None
