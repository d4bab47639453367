import json

import pytest

from firmware_bridge.layouts import COLUMNS, Layouts, columns_named
from firmware_bridge.lines import Decoder
from firmware_bridge.messages import Damage, Reading, Remark


@pytest.mark.parametrize("chunk_bytes", [1, 2, 3, 7, 64, 100_000])
def test_the_stock_vectors_decode_as_stated_in_any_chunking(shared, chunk_bytes):
    vectors = [json.loads(line) for line in (shared / "data/emontx_lines.jsonl").read_text().splitlines()]
    stream = "".join(vector["line"] for vector in vectors).encode("latin-1")
    decoder = Decoder(Layouts([layout for name in COLUMNS for layout in columns_named(name)]))

    chunks = (stream[at : at + chunk_bytes] for at in range(0, len(stream), chunk_bytes))
    messages = [message for chunk in chunks for message in decoder.feed(chunk)]

    assert len(messages) == len(vectors) == 61
    for vector, message in zip(vectors, messages, strict=True):
        if isinstance(vector["expect"], dict):
            assert isinstance(message, Reading), vector["line"]
            assert message.values == pytest.approx(vector["expect"]), vector["line"]
        else:
            assert isinstance(message, {"ignore": Remark, "reject": Damage}[vector["expect"]]), vector["line"]
