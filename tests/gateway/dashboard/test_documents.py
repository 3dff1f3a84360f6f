import pytest

from gateway.dashboard.markdown import to_html
from gateway.dashboard.references import document_key

TOKEN = "ghp_" + "Zq7Lm2Xc9Vb4Nk1Jh8Gf5Ds3Aw6Ep0RtYuIo"


def write(project, name, text, encoding="utf-8"):
    path = project / "WORKING" / name
    path.write_text(text, encoding=encoding)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script> <a href='https://a.example'>x</a>",
        "<!-- --><img src=x> <!--><img src=x>--> <![CDATA[><img src=x>]]> <?><img src=x>?>\n\n<div>\n<img src=x>",
        "[x](javascript:x) [x](JaVaScRiPt:x) [x](java&#x09;script:x) <javascript:x>",
        "[x](data:image/png;base64,AAAA) [x](file:///notes) [x](vscode://x)",
        "[x](//a.example) [x](/\\a.example) [x](/providers)",
        "![x](https://a.example/x.png) ![![x](https://a.example/x.png)](data:image/png;base64,AAAA)",
        "![x][ref]\n\n[ref]: https://a.example/x.png",
    ],
)
def test_markdown_loads_nothing_and_links_nowhere_odd(text):
    html = to_html(text, lambda _: None).html
    assert not any(piece in html for piece in ("<script", "<img", "<a href"))


def test_markdown_keeps_tables_code_and_links_to_the_web():
    html = to_html("## Ziel\n\n| a |\n|--:|\n| `<b>` |\n\n[site](https://a.example) [up](#ziel)", lambda _: None).html
    assert '<td class="right"><code>&lt;b&gt;</code></td>' in html
    assert '<a href="https://a.example" rel="noopener noreferrer nofollow"' in html
    assert '<h2 id="doc-ziel">' in html and 'href="#doc-ziel"' in html


def test_comments_are_left_out_unless_they_are_quoted():
    html = to_html("- Use pnpm. <!-- details -->\n- `<!-- code -->` and \\<!-- said -->", lambda _: None).html
    assert "details" not in html and "&lt;!-- code" in html and "&lt;!-- said" in html


def test_documents_link_to_each_other_whatever_their_encoding(site, project):
    write(project, "WORKPAPER/task.md", "# The task\n\nSee [the design](../WHITEPAPER/Größe%201.md).")
    write(project, "WHITEPAPER/Größe 1.md", "# Größe\n\nEs bleibt **klein**.", "utf-16")
    assert site.follow("/documents", "Open tasks").titles == ["The task"]
    assert site.follow("/documents", "The task", "the design").all("strong")[0].text == "klein"


def test_only_the_trees_own_documents_can_be_asked_for(site, project):
    (project / "private.md").write_text("# Private")
    write(project, "LOGS/chat.md", "# Private")
    write(project, "WHITEPAPER/a.md", "# Public")
    for name in ("private.md", "WORKING/../private.md", "WORKING/LOGS/chat.md", str(project / "private.md")):
        assert site.get("/document", id=name).status == site.get("/document", id=document_key(name)).status == 404
    assert site.get("/document", id=document_key("WORKING/WHITEPAPER/a.md")).status == 200


def test_a_link_that_leaves_the_project_is_not_followed(site, project, tmp_path):
    (outside := tmp_path / "outside.md").write_text("# Private")
    try:
        (project / "WORKING/WHITEPAPER/linked.md").symlink_to(outside)
    except OSError:
        pytest.skip("This system doesn't let us make a link.")
    page = site.follow("/documents", "linked")
    assert "leads out of the project" in page.text
    assert "Private" not in page.text + site.get("/documents").text


def test_a_secret_that_a_person_wrote_into_a_document_is_on_no_page(site, project):
    path = write(project, f"WHITEPAPER/{TOKEN}.md", f"# Deploy with {TOKEN}\n\n[CI](https://ci.example/{TOKEN})\n")
    pages = site.crawl() | {"search": site.get("/search", q="deploy")}
    assert sum("Deploy with" in page.text for page in pages.values()) >= 4
    assert not [address for address, page in pages.items() if TOKEN[4:16] in page.response.text]
    assert TOKEN in path.read_text()


def test_many_documents_and_a_long_one_come_in_pages(site, project):
    for n in range(55):
        write(project, f"WHITEPAPER/{n:02}.md", f"# Paper {n}\n" + "line\n" * 2500 * (n == 54) + "The end.")
    assert site.follow("/documents", "Next").titles == [f"Paper {n}" for n in range(50, 55)]
    assert "The end." not in site.follow("/documents", "Next", "Paper 54").text
    assert "The end." in site.follow("/documents", "Next", "Paper 54", "Next").text
