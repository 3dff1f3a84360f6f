"""The loads. Arms take turns request by request, so that they all meet the same noise."""

import asyncio
import random
import statistics
import time

import orjson

from tests.support.models import filler

TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {}}}}
    for name in ("bash", "edit", "read", "write")
]
# Made-up words with the frequencies of a natural language, so that the archive's search meets rare and common ones.
VOCABULARY = ["".join(random.Random(rank).choices("etaoinshrdlcumwf", k=3 + rank % 6)) for rank in range(5000)]
ZIPF = [1 / rank for rank in range(1, 5001)]


def body(messages, **more):
    return orjson.dumps({"model": "m", "stream": True, "messages": messages, **more})


def small(number, script=""):
    """Each is a new chat without an ID: the most that Baton has to do for a small request."""
    words = random.Random(number).choices(VOCABULARY, ZIPF, k=16)
    # The script is no part of the question, from where recall would carry it into other requests.
    system = [{"role": "system", "content": script}] if script else []
    return body([*system, {"role": "user", "content": f"{' '.join(words)}?"}])


async def ask(http, arm, data, chat=None):
    """The seconds to the first token, and the whole stream."""
    headers = {"content-type": "application/json", **arm.headers, **({"x-session-id": chat} if chat else {})}
    started, first, parts = time.perf_counter(), None, []
    async with http.post(f"http://127.0.0.1:{arm.port}/v1/chat/completions", data=data, headers=headers) as reply:
        async for part in reply.content.iter_any():
            first = first or (b'"content"' in part and time.perf_counter() - started)
            parts.append(part)
    stream = b"".join(parts)
    if reply.status != 200 or not first:
        raise RuntimeError(f"{arm.name} answered {reply.status}: {stream[:300]!r}")
    return first, stream


def text_in(stream):
    chunks = [orjson.loads(line[6:]) for line in stream.split(b"\n") if line.startswith(b"data: {")]
    return "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"])


async def first_token(http, arms, bodies, chat=None, warm_up=5):
    """For each arm, the p50 and p99 in ms."""
    times, order = {arm.name: [] for arm in arms}, random.Random(0)
    for data in bodies:
        for arm in order.sample(arms, len(arms)):
            times[arm.name].append(1000 * (await ask(http, arm, data, chat))[0])
            await asyncio.sleep(0.01)  # what an arm does after its reply is no cost of the next arm
    return {
        name: (
            statistics.median(values[warm_up:]),
            statistics.quantiles(values[warm_up:], n=100, method="inclusive")[98],
        )
        for name, values in times.items()
    }


def growing_chat(messages, turns):
    """The last `turns` requests of a chat, as a client sends them."""
    system = {"role": "system", "content": filler(2000)}
    ends = [position for position, message in enumerate(messages) if message["role"] == "assistant"]
    return (body([system, *messages[:end]], tools=TOOLS) for end in ends[-turns:])


def made_up_chat(size=500_000):
    messages = []
    for step in range(size // 1200):
        if step % 5 == 0:
            messages.append({"role": "user", "content": filler(30, f"user {step}")})
        call = {
            "id": f"call_{step}",
            "type": "function",
            "function": {"name": "read", "arguments": f'{{"path": "{step}.py"}}'},
        }
        messages.append({"role": "assistant", "content": filler(20, f"reply {step}"), "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": filler(220, step)})
    return messages


async def chunks_per_cpu_second(http, arm, streams, chunks, gap, seconds):
    """`gap` is the ms between chunks: with one, each arrives in a read of its own, as from a real model."""
    await ask(http, arm, small(f"warm-up {gap}"))
    before, count, deadline = arm.cpu_seconds(), 0, time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        script = f"SCRIPT {chunks} {gap} w"
        replies = await asyncio.gather(*(ask(http, arm, small(f"{gap} {count} {n}", script)) for n in range(streams)))
        if not all(b'"w%d "' % (chunks - 1) in stream for _, stream in replies):
            raise RuntimeError(f"{arm.name} didn't pass on all {chunks} chunks")
        count += streams * chunks
    return count / (arm.cpu_seconds() - before)


async def requests_per_second(http, arm, seconds, clients=16):
    started, numbers = time.perf_counter(), iter(range(10**9))

    async def client():
        while time.perf_counter() - started < seconds:
            await ask(http, arm, small(f"load {next(numbers)}"))

    await asyncio.gather(*(client() for _ in range(clients)))
    return next(numbers) / (time.perf_counter() - started)


async def intact_streams(http, arm, streams=200, chunks=40):
    """How many of `streams` at once arrive whole, in order and unmixed."""
    asked = (ask(http, arm, small(f"many {n}", f"SCRIPT {chunks} 50 s{n}x")) for n in range(streams))
    replies = await asyncio.gather(*asked, return_exceptions=True)
    return sum(
        not isinstance(reply, BaseException) and text_in(reply[1]) == "".join(f"s{n}x{i} " for i in range(chunks))
        for n, reply in enumerate(replies)
    )


def unseen_chat(messages, mark):
    """The chat's last request, with `mark` in every message and call, so that no gateway has met any of them."""

    def marked(message):
        message = {**message, "content": f"{message.get('content') or ''} ({mark})"}
        if "tool_call_id" in message:
            message["tool_call_id"] += mark
        if message.get("tool_calls"):
            message["tool_calls"] = [{**call, "id": call["id"] + mark} for call in message["tool_calls"]]
        return message

    return next(growing_chat([marked(message) for message in messages], 1))


async def lateness(http, arm, data, chat):
    """The most ms by which another chat's first token is late, from when `data` is sent until the arm is at rest."""
    history = []

    async def other_turn():
        history.append({"role": "user", "content": f"And step {len(history)}?"})
        first, stream = await ask(http, arm, body(history), f"beside {chat}")
        history.append({"role": "assistant", "content": text_in(stream)})
        return first

    usual = statistics.median([await other_turn() for _ in range(7)])
    working, waits = asyncio.create_task(ask(http, arm, data, chat)), []
    while not working.done():
        waits.append(await other_turn())
        await asyncio.sleep(0.05)
    await working
    while await arm.is_busy(share=0.5):  # between the other chat's turns, which would keep it busy for ever
        waits.append(await other_turn())
    return 1000 * (max(waits) - usual)
