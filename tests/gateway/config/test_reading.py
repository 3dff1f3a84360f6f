import re
from dataclasses import fields
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint.entries.settings import MemorySettings
from checkpoint.settings import Settings
from gateway.config import ConfigSource, Limits
from gateway.config.addresses import base_url
from gateway.config.document import Document
from gateway.config.file import KEYS
from gateway.config.tables import read_config
from gateway.errors import SetupError

REPO = Path(__file__).parents[3]
CLEAN = """\
# Größe
[providers.local]
base_url = "http://127.0.0.1:9/v1"

[models."qwen3.8-27b"]
provider = "local"
window = 32768  # as loaded

[checkpoint]
soft = 0.6
on_handoff = "stop"
notices = false
"""


def read(text):
    return read_config(Document(text, Path("models.toml")), lambda _: "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_file_is_read_however_it_was_saved(tmp_path, encoding, end):
    (tmp_path / "models.toml").write_bytes(CLEAN.replace("\n", end).encode(encoding))
    config = ConfigSource(folder=tmp_path).current()
    assert config.models["qwen3.8-27b"].window == 32768
    assert config.checkpoint == Settings(soft=0.6, on_handoff="stop", notices=False)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *(("32768", typed) for typed in ("32k", '"32K"', "32,768", '"32,768"', "32_768", "32 768", "32768.0")),
        *(("0.6", typed) for typed in ("60", "60%", '"60 %"', "0,6", ".6", "60.0", "0.600")),
        ("false", "False"),
        ("false", '"no"'),
        ('"stop"', "Stop"),
        ('"stop"', "“stop”"),
        ('"local"', '"Local"'),
        ("[checkpoint]", "[Checkpoint]"),
        ("base_url", "baseURL"),
        ("on_handoff", "ON-HANDOFF"),
        ('"qwen3.8-27b"', "qwen3.8-27b"),
        ('"http://127.0.0.1:9/v1"', "127.0.0.1:9/"),
        ('provider = "local"\n', ""),
    ],
)
def test_a_value_as_people_type_it_gives_the_clean_result(clean, typed):
    assert read(CLEAN.replace(clean, typed)) == read(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed", "message"),
    [
        ("32768", "32.768", "line 7: `window` is `32.768`, which may be a fraction"),
        ("32768", "512.000", "line 7: `window` is `512.000`, which may be a fraction"),
        ("32768", "32", "line 7: .*write 32k"),
        ("32768", "-1", "line 7: `window` must be a whole number"),
        ("32768", "true", "line 7: `window` must be a whole number"),
        ("window", "windwo", "line 7: `windwo` is unknown .* Did you mean `window`"),
        ("window", "context_length", "line 7: .*Did you mean `window`"),
        ("window", "hard", r"line 7: .*belongs in \[checkpoint\]"),
        ("0.6", "1", "line 10: .*may mean 1% or 100%"),
        ("0.6", "nan", "line 10: `soft` must be a share"),
        ("0.6", "0.95", "line 9: the thresholds must rise"),
        ("0.6", "0.6\nSoft = 0.5", "`soft` and `Soft` are the same key"),
        ("0.6", "0.6\nsoft = 0.5", "line 11: .*set twice"),
        ('"stop"', '"stopp"', "line 11: .*one of continue, stop.* Did you mean `stop`"),
        ('"stop"', '"stop', "line 11: not valid TOML"),
        ('"local"', '"locl"', "line 6: .*Did you mean `local`"),
        ("[checkpoint]", "[chekpoint]", "line 9: .*Did you mean `checkpoint`"),
        ("[models.", "[model.", "line 5: .*Did you mean `models`"),
        ("[checkpoint]", "<<<<<<< HEAD", "line 9: .*merge conflict"),
        ("[providers.local]", "[providers]", r"line 3: .*\[providers.NAME\]"),
        ("http://", "ftp://", "line 3: `base_url` must be an http or https URL"),
        ("base_url = ", "# ", "line 2: provider local has no address"),
        ("window = 32768", 'fallbacks = ["other"]', "line 7: the fallback `other` is not a model"),
        ("# Größe", "[limits]\nconcurrency = 0", "line 2: `concurrency` must be at least 1"),
        ("# Größe", "[memory]\nat = 25", "line 2: `at` must be a time of day"),
        ("# Größe", '[clients.a]\nkeys = ["file:C:\\Users\\a"]', "line 2: .*single quotes"),
    ],
)
def test_a_mistake_gets_its_line_and_its_fix(clean, typed, message):
    with pytest.raises(SetupError, match=message):
        read(CLEAN.replace(clean, typed))


@pytest.mark.parametrize("line", ['keys = "sk-SECRET', 'api_key = "sk-SECRET"', 'keys = [["sk-SECRET"]]'])
def test_no_message_quotes_a_key(line):
    for text in (f"[providers.a]\n{line}", '[providers.a]\nbase_url = "https://me:sk-SECRET@a.test"'):
        with pytest.raises(SetupError) as caught:
            read(text)
        assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("http://localhost:9", "http://localhost:9/v1"),
        (" HTTP://LocalHost:9/v1/ ", "http://localhost:9/v1"),
        ("0.0.0.0:9", "http://127.0.0.1:9/v1"),
        ("[::1]:9", "http://[::1]:9/v1"),
        ("a.test/api", "https://a.test/api/v1"),
        ("https://a.test/v1beta/openai/", "https://a.test/v1beta/openai"),
        ("https://a.test/chat/completions", "https://a.test"),
    ],
)
def test_a_base_url_is_completed(typed, url):
    assert base_url(typed) == url


@pytest.mark.parametrize(("table", "kind"), [("checkpoint", Settings), ("memory", MemorySettings), ("limits", Limits)])
def test_every_setting_can_be_written(table, kind):
    written = tomlkit.dumps({table: {field.name: field.default for field in fields(kind)}})
    assert getattr(read(written), table) == kind()


def test_every_key_is_documented():
    page = (REPO / "docs/configuration.md").read_text(encoding="utf-8")
    assert [key for keys in KEYS.values() for key in keys if f"`{key}`" not in page] == []


def test_the_example_is_the_default_and_its_comments_are_valid_too():
    example = (REPO / "models.toml").read_text(encoding="utf-8")
    assert read(example).providers["lmstudio"].hosts == read("").providers["lmstudio"].hosts
    assert read(example).checkpoint == Settings()
    assert read(re.sub(r"(?m)^# (?=\[|\w+ = )", "", example)).by_name["coder"].fallbacks == ("large",)


VALUES = st.sampled_from(["1", "-1", "1e999", "inf", '""', "[]", "[1]", "{}", "{a=1}", "true", "07:30:00", '"\\u0000"'])


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.sampled_from([(section, key) for section, keys in KEYS.items() for key in keys]),
    st.sampled_from(["[{}]", "[{}.a]", "[[{}]]", "[[{}.a]]", "[{}.a.b]", "{} = 1"]),
    VALUES | st.text(max_size=12),
)
def test_any_file_is_read_or_explained(place, header, value):
    try:
        config = read(f"{header.format(place[0])}\n{place[1]} = {value}")
    except SetupError as error:
        assert str(error).startswith("models.toml")
    else:
        assert config.providers
