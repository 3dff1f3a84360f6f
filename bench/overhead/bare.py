"""The least that a FastAPI and httpx gateway can be: parse, forward, stream back."""

import sys

import httpx
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

app = FastAPI()
client = httpx.AsyncClient(timeout=None, trust_env=False, limits=httpx.Limits(max_connections=None))


@app.post("/v1/chat/completions")
async def forward(request: Request):
    outgoing = client.build_request("POST", f"{sys.argv[2]}/chat/completions", json=await request.json())
    reply = await client.send(outgoing, stream=True)
    return StreamingResponse(reply.aiter_raw(), media_type="text/event-stream", background=BackgroundTask(reply.aclose))


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), log_level="error", timeout_keep_alive=300)
