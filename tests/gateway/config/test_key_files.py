"""Only what the user named is ever sent as a key."""

import pytest

from gateway.config import ConfigSource, trust

DOTENV = """# settings
DB_PASSWORD=hunter2-hunter2
export CLOUD_KEY = "sk-cloud" # the key
PEM="-----BEGIN KEY-----
bGluZW9mYWtleQ
-----END KEY-----"
EMPTY=
"""


@pytest.fixture
def provider(tmp_path):
    def reading(text, source="file:.env", name=".env", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        (tmp_path / "models.toml").write_text(f'[providers.p]\nbase_url = "https://cloud.test"\nkeys = ["{source}"]')
        return ConfigSource(tmp_path / "models.toml").current().providers["p"]

    return reading


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("sk-one\n\n# spare\nsk-two # old\n", ["sk-one", "sk-two"]),
        ("CLOUD_KEY=sk-one", ["sk-one"]),
        ("token = 'sk-one'\n", ["sk-one"]),
        ("KEY=Bearer sk-one\n", ["sk-one"]),
        ('Bearer sk-one\n"sk-two"', ["sk-one", "sk-two"]),
        (
            "c2VjcmV0LWtleQ==\ndGVzdC1rZXk=\nab+/cd=\nid:secret",
            ["c2VjcmV0LWtleQ==", "dGVzdC1rZXk=", "ab+/cd=", "id:secret"],
        ),
        ("CLOUD_KEY=dGVzdC1rZXk=", ["dGVzdC1rZXk="]),
    ],
)
def test_a_file_of_keys_or_of_one_name_needs_no_name(provider, text, keys):
    assert [key.secret for key in provider(text).keys] == keys


@pytest.mark.parametrize(
    "text",
    [DOTENV, "key=sk-cloud\ndb-password=hunter2", "CLOUD_KEY=\nA=hunter2", '{"a":"hunter2"}', "db:\n  pw: hunter2"],
)
def test_a_file_with_several_names_gives_no_key_and_says_how_to_name_one(provider, text):
    found = provider(text)
    assert found.keys == ()
    assert "file:.env#CLOUD_KEY" in found.blocked
    assert "hunter2" not in found.blocked


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_named_variable_is_the_only_key(provider, encoding, end):
    keys = provider(DOTENV.replace("\n", end), "file:.env#CLOUD_KEY", encoding=encoding).keys
    assert [(key.label, key.secret) for key in keys] == [("file:.env#CLOUD_KEY", "sk-cloud")]


@pytest.mark.parametrize(
    ("text", "source", "said"),
    [
        *(
            (text, "file:.env", "is empty")
            for text in ("CLOUD_KEY=", "API_KEY=", 'export KEY=""', "apiKey= # soon", "")
        ),
        (DOTENV, "file:.env#EMPTY", "is empty"),
        (DOTENV, "file:.env#CLOUD", "doesn't set CLOUD"),
        (DOTENV, "file:.env#PEM", "characters that no key has"),
    ],
)
def test_what_is_no_key_is_not_taken_for_one(provider, text, source, said):
    found = provider(text, source)
    assert (found.keys, said in found.blocked) == ((), True)


def test_a_file_may_have_a_hash_in_its_name(provider):
    assert [key.secret for key in provider("sk-one", "file:keys#work", "keys#work").keys] == ["sk-one"]


def test_trust_is_for_one_variable(provider):
    sources = ("file:.env#CLOUD_KEY", "file:.env#DB_PASSWORD")
    assert len({trust.fingerprint(provider(DOTENV, source)) for source in sources}) == 2
