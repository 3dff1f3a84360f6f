"""Credentials are built at run time, so that no scanner takes this file for a leak."""

import base64
import json
import random
import re
import string
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aams.secrets import redact

HEX = "0123456789abcdef"


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length}{seed}").choices(alphabet, k=length))


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


KEYS = {
    "anthropic": f"sk-ant-api03-{noise(40)}_{noise(52)}AA",
    "openai": f"sk-proj-{noise(20)}-{noise(80)}",
    "openai, old": f"sk-{noise(48)}",
    "openrouter": f"sk-or-v1-{noise(64, HEX)}",
    "deepseek": f"sk-{noise(32, HEX)}",
    "groq": f"gsk_{noise(52)}",
    "xai": f"xai-{noise(80)}",
    "hugging face": f"hf_{noise(34, string.ascii_letters)}",
    "google": f"AIza{noise(35)}",
    "google oauth": f"GOCSPX-{noise(28)}",
    "aws": f"AKIA{noise(16, string.ascii_uppercase + '234567')}",
    "github": f"ghp_{noise(36)}",
    "github, fine-grained": f"github_pat_{noise(22)}_{noise(59)}",
    "gitlab": f"glpat-{noise(20)}",
    "npm": f"npm_{noise(36)}",
    "pypi": f"pypi-AgEIcHlwaS5vcmc{noise(80)}",
    "slack": f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    "stripe": f"sk_live_{noise(24)}",
    "stripe, test": f"sk_test_{noise(24)}",
    "sendgrid": f"SG.{noise(22)}.{noise(43)}",
    "telegram": f"{noise(10, '123456789')}:AA{noise(33)}",
    "mailchimp": f"{noise(32, HEX)}-us14",
    "jwt": f"{encoded({'alg': 'HS256'})}.{encoded({'sub': '42'})}.{noise(43)}",
}
SURROUNDINGS = (
    "{}",
    "Here is my key: {}. Use it.",
    '{{"command": "echo\\n{}\\n"}}',
    "`{}`",
    "-{}",
    "12\t{}\n",
    "https://example.com/hook?k={}&x=1",
    "密钥是{}。",
)
WORD, TOKEN = "Tr" + noise(10) + "7", noise(32)
NAMED = [
    (WORD, "DB_PASSWORD={}"),
    (WORD, "export PGPASSWORD='{}'"),
    (WORD, "  password: {}\n  port: 5432"),
    (WORD, '{{"user": "app", "password": "{}"}}'),
    (WORD, '{{"content": "{{\\"password\\": \\"{}\\"}}"}}'),
    (WORD, 'connect(host="db", password="{}")'),
    (WORD, "Server=db;User Id=app;Pwd={};"),
    (WORD, "mysql --password={} shop"),
    (WORD, "login --password {}"),
    (WORD, "The password is {}."),
    (WORD, "The password for the staging database is {}, don't share it."),
    (WORD, "Das Passwort lautet {}."),
    (WORD, "**Password:** {}"),
    (WORD, "<password>{}</password>"),
    (WORD, "postgres://app:{}@db.internal:5432/shop"),
    (WORD, "redis://:{}@cache:6379"),
    (WORD, "curl -u admin:{} https://example.com"),
    (WORD, "machine example.com login app password {}"),
    ("correct horse " + "battery staple", 'passphrase = "{}"'),
    (TOKEN, "API_KEY={}"),
    (noise(900), "SESSION_TOKEN={}"),
    (TOKEN, 'apiKey: "{}",'),
    (TOKEN, "x-api-key: {}"),
    (TOKEN, "My API key is {}"),
    (TOKEN, "client_secret={}&grant_type=code"),
    (TOKEN, "https://example.com/feed?access_token={}"),
    (TOKEN, "//registry.example.com/:_authToken={}"),
    (TOKEN, 'curl -H "Authorization: Bearer {}"'),
    (noise(30) + "==", "Authorization: Basic {}"),
    (noise(20) + "/" + noise(19), "aws_secret_access_key = {}"),
    (noise(86) + "==", "AccountName=shop;AccountKey={};EndpointSuffix=core.windows.net"),
    (noise(24), "https://hooks.slack" + ".com/services/T0A1B2C3D/B0A1B2C3D/{}"),
]
ORDINARY = [
    f"commit {noise(40, HEX)}",
    f"sha256:{noise(64, HEX)}",
    f'"integrity": "sha512-{noise(86)}=="',
    f"The order is {uuid.UUID(noise(32, HEX))}.",
    f"idempotency_key = '{uuid.UUID(noise(32, HEX))}'",
    f"CACHE_KEY={noise(32, HEX)}",
    f'{{"key": "{noise(24)}", "id": "toolu_{noise(24)}"}}',
    f"next_page_token={noise(24)}",
    f"ssh-ed25519 AAAA{noise(64)} deploy",
    f"pk_live_{noise(24)}",
    f"-----BEGIN CERTIFICATE-----\n{noise(64)}\n-----END CERTIFICATE-----",
    "The port is 8443, on http://127.0.0.1:8443/v1 and ssh://git@example.com:22/shop.git",
    "The code word is KESTREL-4821.",
    "The rollout token is 91c4e7.",
    f"The release is called {noise(12)}, and the build ID is {noise(24)}.",
    "We decided that the cache key is orders_v2_by_customer.",
    "The session token is valid for 900 seconds.",
    "The token is stored in the keychain, and the password is hashed with argon2id.",
    "The password is bcrypt-hashed. The secret is that nobody reads it.",
    "The password for new users is generated at sign-up.",
    "The key for the cache is orders2024byCustomer, and the token for a line break is NEWLINE.",
    "The password hash is argon2id, and the password length is 12.",
    "The primary key is customer_id_2024.",
    "max_tokens=4096, token_limit = 128000, MAX_TOKENS=32768",
    "token = get_token()",
    "password = request.form['password']",
    "if password is None:",
    "self.api_key = api_key",
    'api_key = os.environ["OPENAI_API_KEY"]',
    "const token = await oauth2Client.getAccessToken();",
    "def login(user: str, password: str) -> Token:",
    "password: string;",
    "PASSWORD=${DB_PASSWORD}",
    "API_KEY=<your key>",
    'keys = ["env:CLOUD_KEY_1"]',
    "postgres://app:${PASSWORD}@db/shop",
    "Authorization: Bearer $TOKEN",
    "We use bearer authentication.",
    "<password>${env.PASSWORD}</password>",
    '<input type="password" name="password">',
    "docker run -u 1000:1000 shop",
    "PWD=/home/app/shop2",
    "first pass: 12345 rows",
    'tokenizer.eos_token = "<|im_end|>"',
    "pip install scikit-learn task-runner-for-the-nightly-import",
    "sk-learn-is-not-the-name-of-this-package",
    "ASIA and ACCAEMIC are words",
]


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_providers_key_is_found_by_its_form_wherever_it_stands(key):
    marker = redact(key)
    assert marker.startswith("[redacted ")
    assert marker.endswith("]")
    for text in SURROUNDINGS:
        assert redact(text.format(key)) == text.format(marker)


@pytest.mark.parametrize(("secret", "text"), NAMED, ids=[text for _, text in NAMED])
def test_a_value_is_found_by_the_name_that_it_is_given(secret, text):
    redacted = redact(text.format(secret))
    assert not any(secret[at : at + 6] in redacted for at in range(len(secret) - 5))
    assert redacted.count("[redacted ") == 1
    assert redacted.endswith(text.rpartition("{}")[2].format())


@pytest.mark.parametrize("text", ORDINARY, ids=[text[:30] for text in ORDINARY])
def test_an_ordinary_value_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize("between", ["\n", "\r\n", "\\n", "\n  12| "], ids=["lf", "crlf", "json", "numbered"])
@pytest.mark.parametrize("whole", [True, False], ids=["whole", "cut off"])
def test_a_private_key_goes_with_all_its_lines(between, whole):
    lines = [noise(64, seed=line) for line in range(5)]
    begin, end = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
    redacted = redact("Before.\n" + between.join([begin, *lines, *[end] * whole]) + "\nAfter.")
    assert redacted.startswith("Before.\n[redacted private-key ")
    assert redacted.endswith("]\nAfter.")
    assert not any(line in redacted for line in lines)


def test_a_marker_tells_keys_apart_but_lets_no_password_be_guessed():
    first, second = (redact(f"ghp_{noise(36, seed=seed)}") for seed in (1, 2))
    assert first != second
    assert redact(f"PASSWORD={WORD}") == redact(f"PASSWORD={WORD}x") == "PASSWORD=[redacted password]"


PIECES = [*list(KEYS.values())[::4], WORD, TOKEN, "password", "PASSWORD", "token", "api_key", "Bearer ", "://a:", "@b"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"=:\"'\\\n []<>é\ud800", " is ", "--", "-u a:"]), max_size=12).map("".join))
def test_redacting_twice_is_redacting_once(text):
    assert redact(once := redact(text)) == once


@pytest.mark.parametrize("value", ["Zq7(mVt56xk", "Summer.Vt58xk", "Zq7/mVt56xk", "hunter22!"])
@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD={}",
        "SECRET_KEY = '{}'",
        "DB_PASSWORD_PROD={}",
        "API_KEY_PROD={}",
        "DB_PW={}",
        "smtp://bob@example.com:{}@host",
        "postgres://app:{}@${{DB_HOST}}",
        "mysql -p{}",
        "CREATE USER app WITH PASSWORD '{}';",
        'password: str = "{}"',
        "ENV DB_PASSWORD {}",
    ],
)
def test_a_value_with_punctuation_goes_whole_and_nothing_else_does(text, value):
    assert re.sub(r"\[redacted [^]]+]", "GONE", redact(text.format(value))) == text.format("GONE")


@pytest.mark.parametrize("gap", range(-30, 30, 7))
def test_a_secret_is_found_where_two_windows_of_a_long_text_meet(gap):
    before = "x" * ((1 << 16) + gap) + " "
    assert redact(f"{before}DB_PASSWORD={WORD} {before}") == f"{before}DB_PASSWORD=[redacted password] {before}"
