"""A credential reaches the model, as the user sent it, and no file, page or command."""

import random
import string
from urllib.request import urlopen

from tests.support.chat import DIALECTS, Chat
from tests.support.gateway import baton
from tests.support.models import filler
from tests.support.story import DECISION, decides, reach_session, reads
from tests.support.upstream import Reply, call

COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"


def noise(name, length=36):
    return "".join(random.Random(name).choices(string.ascii_letters + string.digits, k=length - 1)) + "7"


BODIES = {name: noise(name) for name in ("pasted", "env", "password", "pem", "huge", "command", "system", "model")}
PASTED, REPEATED = f"ghp_{BODIES['pasted']}", f"sk-proj-{BODIES['model']}"
DOT_ENV = (
    f"SERVICE_API_KEY={BODIES['env']}\nDATABASE_URL=postgres://app:{BODIES['password']}@db/shop\n"
    f"-----BEGIN PRIVATE{' '}KEY-----\n{BODIES['pem']}\n-----END PRIVATE KEY-----\n"
)


def leaked(data):
    """Twelve characters of a credential, in any letter case: also a cut one, or a word in an index, is a leak."""
    data = data.lower()
    return [name for name, body in BODIES.items() for part in (body[:12], body[-12:]) if part.lower().encode() in data]


def leaks_in(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {str(path): found for path in files if (found := leaked(path.name.encode() + path.read_bytes()))}


def repeats_the_keys(decision):
    text = f"Deploy with {PASTED} and {REPEATED}."
    calls = [
        call(
            "baton_decide",
            decision=f"Deploy with {PASTED}.",
            why=text,
            quote=f"Deploy {COMMIT} with {PASTED}.",
            rejected=[text],
        )
    ]
    calls += [call("baton_write", doc=doc, topic=REPEATED, text=text) for doc in ("whitepaper", "diary", "memory")]
    calls += [call("baton_write", doc="workpaper", topic=text, text=text, kind=k) for k in ("note", "open", "resume")]
    calls += [call("baton_write", doc="workpaper", topic="Keys", text=text, kind="conflict", decision=decision)]
    return Reply(text, [*calls, call("baton_recall", query=text)], reasoning=text)


def test_no_credential_reaches_a_file_a_page_or_a_command(launch, upstream, project, baton_home):
    gateway = launch(process=True)
    for dialect in DIALECTS:
        outputs = iter([DOT_ENV, "ok", f"hf_{BODIES['huge']} {filler(9000)} hf_{BODIES['huge']}"])
        chat = Chat(
            gateway, dialect, tools=True, system=f"Use xai-{BODIES['system']}.", run=lambda _, o=outputs: next(o)
        )
        chat.fields = {"store": True} if dialect == "responses" else {}
        command = call("bash", command=f'curl -H "Authorization: Bearer {BODIES["command"]}" localhost')
        upstream.queue(decides(DECISION), reads(".env"), Reply(calls=[command]), "Read.")
        chat.say(f"Deploy {COMMIT} with {PASTED}. {DECISION}")
        assert all(secret in upstream.turns[-1].text for secret in (PASTED, DOT_ENV))
        upstream.queue(repeats_the_keys(gateway.events("decision")[0]["id"]), f"Done with {REPEATED}.")
        chat.say("Write that down.")
        assert leaks_in(project, baton_home) == {}
        if dialect == "chat":
            upstream.queue(reads("huge.log"), "Read.")
            chat.say("Read the log.")
            reach_session(chat, 3, tokens=1200)
            first = chat.id

    pages = (
        "",
        f"chat?id={first}",
        f"transcript?chat={first}",
        f"added?chat={first}",
        "search?q=deploy",
        "memory",
        "metrics",
    )
    for page in pages:
        with urlopen(f"{gateway.root}/{page}") as response:
            assert leaked(response.read()) == [], page
    assert (project / "WORKING/LOGS/baton.db-wal").stat().st_size
    assert leaks_in(project, baton_home) == {}
    gateway.stop()
    assert leaks_in(project, baton_home) == {}
    assert leaked(gateway.output.encode()) == []
    for arguments in (("recall", "deploy"), ("decisions", "--json")):
        result = baton(*arguments, cwd=project)
        assert "[redacted github-token" in result.stdout
        assert leaked((result.stdout + result.stderr).encode()) == []
    assert COMMIT in gateway.written()


def tracked(project):
    files = (path for path in project.rglob("*") if path.is_file() and "LOGS" not in path.parts)
    return "\n".join(f"{path.name}\n{path.read_text(encoding='utf-8')}" for path in files).lower()


def test_a_password_in_prose_stays_out_of_git_and_still_reaches_the_model(launch, upstream, project):
    value, gateway = "Fy3(dKs85nq", launch()
    said = f"Weka nenosiri la hifadhidata kuwa {value} kuanzia leo."
    decision = call("baton_decide", decision=f"The database takes {value}.", why=f"{value} is new.", quote=said)
    upstream.queue(Reply(calls=[decision, call("baton_write", doc="whitepaper", topic=value, text=said)]), "Sawa.")
    chat = Chat(gateway, tools=True)
    chat.say(said)
    reach_session(chat, 2)
    gateway.stop()
    assert "the database takes [withheld in logs" in tracked(project)
    assert "dks85" not in tracked(project)
    assert baton("check", cwd=project).returncode == 0

    upstream.queue(Reply(calls=[call("baton_recall", query="nenosiri la hifadhidata")]), "Ndiyo.")
    Chat(launch(), tools=True).say("Where were we?")
    assert value in upstream.turns[-2].system
    assert value in upstream.turns[-1].last


def test_a_value_that_the_agent_reads_in_an_env_file_is_masked_in_earlier_and_later_writes(launch, upstream, project):
    value, gateway = "marmot5821", launch(process=True)
    chat = Chat(gateway, tools=True, run=lambda _: f"PORT=48213\nDB_PW={value}\n")
    upstream.queue(decides(said := f"We call the replica {value} from now on."), "Noted.")
    chat.say(said)
    assert value in tracked(project)
    upstream.queue(reads(".env"), "Read.")
    chat.say("Look at the settings.")
    gateway.stop()
    assert value not in tracked(project)

    note = call("baton_write", doc="workpaper", topic=f"Try {value}", text=f"It took {value} on port 48213.")
    upstream.queue(Reply(calls=[note]), "Done.")
    Chat(launch(process=True), tools=True).say("Write down how it went.")
    assert "it took [redacted password] on port 48213." in tracked(project)
    assert value not in tracked(project)
