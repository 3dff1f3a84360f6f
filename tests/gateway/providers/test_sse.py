from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.providers.privacy import MASK, Scrubber
from gateway.providers.sse import Event, EventParser, EventTooLong

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
cuts = st.lists(st.integers(0, 400), max_size=12)


def pieces(data, at):
    marks = [0, *sorted(mark % (len(data) + 1) for mark in at), len(data)]
    return [data[a:b] for a, b in pairwise(marks)]


def parse(reads, limit=10_000):
    parser = EventParser(limit)
    return [event for read in reads for event in parser.feed(read)] + parser.close()


@pytest.mark.parametrize(
    ("wire", "events"),
    [
        (b"data: a\r\n\r\ndata: b\r\rdata: c\n\n", [(b"", b"a"), (b"", b"b"), (b"", b"c")]),
        (b"data:a\n\ndata:  b\n\n", [(b"", b"a"), (b"", b" b")]),
        (b": ping\n\nid: 4\nretry: 9\ndata: a\n: ping\ndata: b\n\n", [(b"", b"a\nb")]),
        (b"event: error\ndata: a\n\ndata: b\n\n", [(b"error", b"a"), (b"", b"b")]),
        (b"event: ping\n\ndata: a", [(b"", b"a")]),
        (b"error: a\n\n", [(b"error", b"a")]),
        (b"\xef\xbb\xbfdata: a\n\n", [(b"", b"a")]),
        ("data: ä\u2028😀\x85\n\n".encode(), [(b"", "ä\u2028😀\x85".encode())]),
    ],
)
def test_reads_each_form_whole_and_byte_by_byte(wire, events):
    assert parse([wire]) == events
    assert parse([bytes([byte]) for byte in wire]) == events


@seeded
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=20), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    cuts,
)
def test_what_was_sent_arrives_however_it_is_cut(texts, end, at):
    wire = "".join(f": c{end}" + "".join(f"data: {line}{end}" for line in t.split("\n")) + end for t in texts)
    assert parse(pieces(wire.encode(), at)) == [Event(b"", text.encode()) for text in texts]


@seeded
@given(
    st.lists(st.sampled_from([b"data", b"event", b"error", b":", b" ", b"\r", b"\n", b"\xef\xbb\xbf"]) | st.binary()),
    cuts,
    st.sampled_from([8, 40, 10_000]),
)
def test_any_bytes_give_the_same_result_however_they_are_cut(parts, at, limit):
    def outcome(reads):
        try:
            return parse(reads, limit)
        except EventTooLong:
            return "too long"

    wire = b"".join(parts)
    assert outcome(pieces(wire, at)) == outcome([wire])


@pytest.mark.parametrize("read", [b"x" * 100, b"data: " + b"x" * 93 + b"\n"], ids=["one line", "many lines"])
def test_an_endless_event_is_refused_at_the_limit(read):
    parser = EventParser(1000)
    for _ in range(10):
        parser.feed(read)
    with pytest.raises(EventTooLong):
        parser.feed(read)


@seeded
@given(st.lists(st.sampled_from([b"sk-sk-0123456789", b"sk-", b"s", b"k-0123", b"\n"])), cuts)
def test_a_key_is_masked_however_it_is_cut_and_nothing_else_is_lost(parts, at):
    scrubber, wire = Scrubber("sk-sk-0123456789"), b"".join(parts)
    out = b"".join(map(scrubber.feed, pieces(wire, at))) + scrubber.held
    assert out == wire.replace(b"sk-sk-0123456789", MASK)
