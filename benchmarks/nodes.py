"""CPU time from a node's bytes to the house's frames."""

import time

from edged.meter.meter import Arrival, Meter
from edged.meter.settings import Channels, Node
from firmware_bridge.lines import Decoder, checksum

LINES = 30_000
NODES = {"tx": Node(serial="a"), "roof": Node(serial="b")}


def stock(n):
    return f"MSG:{n},Vrms:240.12,P1:{n % 900},P2:-75,P3:0,P4:12,E1:{n},E2:-9,E3:0,E4:3,T1:19.50,pulse:0\r\n"


def ours(n):
    clamps = (f"P{c}:{n % 900}.5,Q{c}:-31.0,E{c}:{n},I{c}:1.234" for c in range(1, 5))
    text = f"MSG:{n},AC:1,cal:0,Vrms:240.12,F:50.00,{','.join(clamps)}"
    return f"{text}*{checksum(text):04X}\r\n"


def decode_us(line):
    decoder, lines = Decoder(), [line(n).encode() for n in range(LINES)]
    began_s = time.process_time()
    for data in lines:
        decoder.feed(data)
    return (time.process_time() - began_s) / LINES * 1e6


def meter_us(batch, **channels):
    meter, arrivals = Meter(NODES, Channels(grid="tx.1", **channels)), []
    for n, message in enumerate(Decoder().feed("".join(map(ours, range(LINES))).encode())):
        arrivals += [Arrival("roof", n * 0.08, {"p1_w": 900.0})] * (n % 125 == 0)
        arrivals.append(Arrival("tx", n * 0.08, message.values))
    began_s = time.process_time()
    for first in range(0, len(arrivals), batch):
        meter.feed(arrivals[first : first + batch])
    return (time.process_time() - began_s) / LINES * 1e6


def main():
    print(f"decode: stock line {decode_us(stock):.0f} us, our firmware's {decode_us(ours):.0f} us")
    for batch in (1, 12, 1000):
        alone_us, solar_us = meter_us(batch), meter_us(batch, solar="roof.1")
        print(f"meter, {batch} a call: {alone_us:.0f} us a frame, {solar_us:.0f} with slow solar")


if __name__ == "__main__":
    main()
