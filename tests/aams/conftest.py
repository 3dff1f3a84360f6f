import pytest

from aams.documents import Documents
from aams.tree import Tree


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "shop").mkdir()
    tree = Tree(tmp_path / "shop")
    tree.set_up()
    return Documents(tree)
