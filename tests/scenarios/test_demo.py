from tests.support.gateway import baton, documents, events


def test_the_demo_crosses_the_thresholds_in_a_temporary_folder(project, tmp_path, monkeypatch, baton_home):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = baton("demo", cwd=project)
    assert (result.returncode, result.stderr) == (0, "")

    (shop,) = tmp_path.glob("baton-demo-*/shop")
    rituals = events(shop, "ritual")
    assert [(e["ritual"], e["level"]) for e in rituals] == [("soft", "tools"), ("hard", "tools"), ("handoff", "tools")]
    assert len({event["fill"] for event in rituals}) == 3
    assert "The model in this demo is scripted" in result.stdout
    assert result.stdout.count("My prompt says") == 2
    assert all(name in result.stdout for name in documents(shop))
    assert {name.partition("/")[0] for name in documents(shop)} == {"WORKPAPER", "WHITEPAPER", "DIARY", "MEMORY"}
    assert list(project.iterdir()) == list(baton_home.iterdir()) == []
