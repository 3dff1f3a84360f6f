import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aams.text.plain import decode, encode, one_line, printable, shorten

TEXT = "# Größen\n\nDie Maße für Türen stehen in „Übersicht“.\n"
SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
    (b"", "cp1252"),
]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("bom", "encoding"), SAVED)
def test_a_file_is_read_and_extended_the_way_it_was_saved(bom, encoding, end):
    data = bom + TEXT.replace("\n", end).encode(encoding)
    assert decode(data) == TEXT
    assert encode(TEXT + "Öl\n", data) == data + f"Öl{end}".encode(encoding)


def test_mixed_line_ends_and_stray_bytes_stay_as_they_are():
    data = "Größe\r\nÄußeres\n".encode() + b"stray \xff\r\nlast\r\n"
    assert encode(decode(data).replace("last", "new\nlast"), data) == data.replace(b"last", b"new\r\nlast")


def test_what_a_code_page_lacks_becomes_a_character_reference():
    assert encode(TEXT + "→", TEXT.encode("cp1252")).endswith(b"&#8594;")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([b"", *(bom for bom, _ in SAVED)]), st.binary(max_size=40))
def test_any_bytes_are_read_as_text_that_can_be_written(bom, data):
    text = decode(bom + data)
    assert "\r" not in text
    assert text.encode().decode() == text
    assert encode(text + "x", bom + data).startswith(bom)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07text", "text"),
        ("a\x00\x08\x7f\x9bb", "ab"),
        ("a\u202eb\ud800", "ab"),
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("tab\tand 👩‍💻 and עברית", "tab\tand 👩‍💻 and עברית"),
    ],
)
def test_control_codes_go_and_text_stays(text, shown):
    assert printable(text) == shown


def test_text_is_shortened_between_words():
    assert shorten(one_line("Keep the\n orders in SQLite for now"), 22) == "Keep the orders in…"
    assert shorten("x" * 30, 10) == "x" * 9 + "…"
    assert shorten("Short.", 6) == "Short."
