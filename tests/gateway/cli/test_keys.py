from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai

from tests.support.gateway import baton, eventually
from tests.support.upstream import Reply, failure

DEAD, LIMITED, GOOD = (f"sk-0123456789abcdef-{name}" for name in ("dead", "slow", "good"))


def test_keys_shows_what_a_running_gateway_did_and_reset_reaches_it(launch, upstream, project):
    answers = {DEAD: failure(401), LIMITED: Reply(status=429, error={"error": "Wait."}, headers={"retry-after": "900"})}
    upstream.model = lambda request: answers.get(request.headers["authorization"].split()[1], "Fine.")
    providers = {"p": {"base_url": upstream.url, "keys": [DEAD, LIMITED, GOOD]}}
    gateway = launch(upstream=None, config={"providers": providers})
    with openai.OpenAI(base_url=gateway.url, api_key="mine", max_retries=0) as client, ThreadPoolExecutor(4) as pool:

        def ask(number):
            messages = [{"role": "user", "content": f"Question {number}"}]
            return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

        assert set(pool.map(ask, range(20))) == {"Fine."}
    assert Counter(request.headers["authorization"] for request in upstream.turns)[f"Bearer {DEAD}"] <= 4
    gateway.restart()
    shown = baton("keys", "--config", gateway.config, cwd=project).stdout
    rows = [line.split() for line in shown.splitlines()[1:]]
    assert [row[3:5] for row in rows] == [["…dead", "dead"], ["…slow", "cooling,"], ["…good", "ready"]]
    assert rows[2][5] == "20"
    assert "0123456789" not in shown
    baton("keys", "reset", "--config", gateway.config, cwd=project)
    eventually(lambda: httpx.get(f"{gateway.root}/metrics", trust_env=False).text.count('state="ready"') == 3)
