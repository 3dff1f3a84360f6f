"""A scripted model server that costs next to nothing, so that what is measured is the gateway.

It doesn't parse the request. `SCRIPT <chunks> <gap in ms> <word>` in it says what to stream.
"""

import asyncio
import re
import sys

import orjson
import uvloop

SCRIPT = re.compile(rb"SCRIPT (\d+) (\d+) (\w+)")
MODELS = orjson.dumps({"object": "list", "data": [{"id": "m", "object": "model"}]})


def event(delta, finish=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices}
    return framed(b"data: %b\n\n" % orjson.dumps(chunk | more))


def framed(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


async def read_request(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if length := re.search(rb"content-length: *(\d+)", head):
        return head, await reader.readexactly(int(length[1]))
    body = b""
    while b"chunked" in head:
        size = int(await reader.readline(), 16)
        body += (await reader.readexactly(size + 2))[:-2]
        if not size:
            break
    return head, body


async def answer(reader, writer):
    try:
        while True:
            head, body = await read_request(reader)
            if head.startswith(b"get"):
                status, text = (b"200 OK", MODELS) if b" /v1/models " in head else (b"404 Not Found", b"{}")
                writer.write(b"HTTP/1.1 %b\r\ncontent-type: application/json\r\n" % status)
                writer.write(b"content-length: %d\r\n\r\n%b" % (len(text), text))
                continue
            script = SCRIPT.match(body, max(0, body.rfind(b"SCRIPT ")))
            chunks, gap, word = (int(script[1]), int(script[2]), script[3].decode()) if script else (3, 0, "token")
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
                + event({"role": "assistant", "content": f"{word}0 "})
            )
            for number in range(1, chunks):
                if gap:
                    await asyncio.sleep(gap / 1000)
                writer.write(event({"content": f"{word}{number} "}))
                await writer.drain()
            usage = {
                "prompt_tokens": len(body) // 4,
                "completion_tokens": chunks,
                "total_tokens": len(body) // 4 + chunks,
            }
            ending = event({}, "stop") + (event(None, usage=usage) if b"include_usage" in body else b"")
            writer.write(ending + framed(b"data: [DONE]\n\n") + framed(b""))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main(port):
    server = await asyncio.start_server(answer, "127.0.0.1", port, backlog=1024, limit=1 << 24)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
