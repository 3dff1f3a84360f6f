from pathlib import Path

import pytest

from gateway.config.document import Document
from gateway.config.sync import ListedModel, synced
from gateway.config.tables import read_config
from gateway.errors import SetupError

PATH = Path("models.toml")
HEAD = '# Mine\n[providers.p]\nbase_url = "http://127.0.0.1:9"  # here\n'
TAIL = "\n# When\n[checkpoint]\nsoft = 60%\n"


@pytest.mark.parametrize(
    "models",
    [
        "",
        '[models."a.1"]\nwindow = 8k  # loaded\n',
        "[Models.a.1]\nWindow = 999\n",
        '[models."a.1"]\n',
        '[models]\n"a.1" = { window = 999 }\n',
        '[models.z]\n[limits]\n[models."a.1"]\nwindow = 999\n',
    ],
)
def test_windows_are_set_and_all_else_stays_as_typed(models):
    before = HEAD + models + TAIL
    after = synced(
        Document(before, PATH), [ListedModel("a.1", "p", "a.1", 4096), ListedModel('b"/c@p', "p", "b", None)]
    )
    config = read_config(Document(after, PATH), lambda _: "")
    assert (config.models["a.1"].window, config.models['b"/c@p'].id, config.checkpoint.soft) == (4096, "b", 0.6)
    assert [line for line in after.split("\n") if line in before.split("\n") and line and "indow" not in line] == [
        line for line in before.split("\n") if line and "indow" not in line
    ]
    assert after.count("# loaded") == before.count("# loaded")


def test_a_layout_that_cannot_be_edited_safely_is_refused():
    with pytest.raises(SetupError, match="left alone"):
        synced(Document("models = { a = {} }", PATH), [ListedModel("b", "lmstudio", "b", 999)])


def test_a_comment_stays_with_the_table_below_it():
    after = synced(
        Document(HEAD + "[models.a]\n" + TAIL, PATH), [ListedModel("a", "p", "a", 999), ListedModel("b", "p", "b", 999)]
    )
    assert TAIL in after
