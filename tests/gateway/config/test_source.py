import pytest

from gateway.config import ConfigSource, trust
from gateway.errors import SetupError

CLOUD = '[providers.cloud]\nbase_url = "https://cloud.test/v1"\nkeys = ["env:TEST_KEY"]\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-from-the-environment")
    path = tmp_path / "models.toml"
    path.write_text(CLOUD)
    return path


@pytest.mark.parametrize("broken", ["[checkpoint", "[checkpoint]\nsfot = 1", "", None])
def test_a_broken_edit_keeps_the_last_good_configuration_and_says_so(file, caplog, broken):
    source = ConfigSource(file)
    good = source.current()
    file.unlink() if broken is None else file.write_text(broken)
    assert source.current() is source.current() is good
    assert str(file) in source.problem
    assert caplog.text.count("last good configuration") == 1
    file.write_text(CLOUD + "[checkpoint]\nsoft = 50")
    assert (source.current().checkpoint.soft, source.problem) == (0.5, None)


def test_a_file_that_appears_later_is_used(tmp_path):
    source = ConfigSource(folder=tmp_path)
    assert (source.path, list(source.current().providers)) == (None, ["lmstudio"])
    (tmp_path / "models.toml").write_text(CLOUD)
    assert source.current().providers["cloud"].blocked


def test_the_users_own_file_serves_where_a_project_has_none_and_needs_no_trust(file, baton_home):
    file.rename(baton_home / "models.toml")
    assert ConfigSource(folder=file.parent).current().providers["cloud"].keys


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "big"}, "--window must be a whole number"),
        ({"upstream": "1234"}, "--upstream must be an http or https URL"),
        ({"upstream": "http://a:b"}, "--upstream has a host or port"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, options, message):
    with pytest.raises(SetupError, match=message):
        ConfigSource(folder=tmp_path, **options)


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_a_config_that_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(SetupError, match="Correct `--config`"):
        ConfigSource(tmp_path / name)


def test_keys_come_from_variables_files_and_the_file_itself(file):
    lines = '# mine\r\nsk-one  # first\r\n\r\nexport CLOUD_KEY="sk-two"\r\nsk-one\r\nnot a key'
    file.with_name("keys.txt").write_bytes(lines.encode("utf-16"))
    file.write_text(CLOUD.replace('"env:TEST_KEY"', '"${TEST_KEY}", "file:keys.txt", "c2s=", "env:TEST_UNSET"'))
    config = ConfigSource(file).current()
    assert [(key.label, key.secret) for key in config.providers["cloud"].keys] == [
        ("env:TEST_KEY", "sk-from-the-environment"),
        ("file:keys.txt#2", "sk-one"),
        ("file:keys.txt#4", "sk-two"),
        ("key 3", "c2s="),
    ]
    assert ["keys.txt#6" in config.warnings[0], "TEST_UNSET is not set" in config.warnings[1]] == [True, True]


def test_a_provider_without_any_of_its_keys_is_blocked_with_the_reason(file, monkeypatch):
    monkeypatch.delenv("TEST_KEY")
    assert "TEST_KEY is not set" in ConfigSource(file).current().providers["cloud"].blocked


@pytest.mark.parametrize(
    ("old", "new", "blocked"),
    [("cloud.test", "other.test", True), ("TEST_KEY", "PATH", True), ("keys", "timeout = 5\nkeys", False)],
)
def test_trust_lasts_until_the_address_or_the_keys_change(file, old, new, blocked):
    source = ConfigSource(folder=file.parent)
    untrusted = source.current().providers["cloud"]
    assert ("baton trust" in untrusted.blocked, untrusted.keys) == (True, ())
    trust.grant(file, source.as_written())
    assert source.current().providers["cloud"].blocked is None
    file.write_text(CLOUD.replace(old, new))
    assert bool(source.current().providers["cloud"].blocked) is blocked


def test_trust_is_for_one_file(file):
    trust.grant(file, ConfigSource(file).as_written())
    (clone := file.parent / "clone").mkdir()
    (clone / "models.toml").write_text(CLOUD)
    assert ConfigSource(folder=clone).current().providers["cloud"].blocked


def test_an_untrusted_file_opens_no_door_and_names_no_folder(file):
    file.write_text('[access]\norigins = ["https://page.test"]\n[memory]\npersonal = "~/notes"')
    source = ConfigSource(folder=file.parent)
    config = source.current()
    assert (config.access.origins, config.memory.personal, len(config.warnings)) == ((), "", 2)
    trust.grant(file, source.as_written())
    assert (source.current().access.origins, source.current().memory.personal) == (("https://page.test",), "~/notes")
