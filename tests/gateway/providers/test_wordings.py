"""Real servers' refusals, and what each is taken to mean."""

import json

import pytest

from checkpoint.model import Overflow, ToolsUnsupported
from gateway.providers import faults

BOTH, WINDOW, NEITHER = (4096, 5000), (4096, None), (None, None)
OVERFLOWS = {
    "OpenAI": ("maximum context length is 4096 tokens. However, your messages resulted in 5000 tokens.", BOTH),
    "OpenAI, newer": ("Input tokens exceed the configured limit of 4096 tokens. It resulted in 5000 tokens.", BOTH),
    "OpenAI, Responses": ("Your input exceeds the context window of this model.", NEITHER),
    "OpenRouter": ("maximum context length is 4096 tokens. You requested about 6000 (5000 of text input)", BOTH),
    "Baseten": ("Input length 5000 exceeds the maximum allowed input length of 4096 tokens.", BOTH),
    "SGLang": ("Input length (5000 tokens) exceeds the maximum allowed length (4096 tokens).", BOTH),
    "SGLang, the model's": ("The input (5000 tokens) is longer than the model's context length (4096 tokens).", BOTH),
    "vLLM, the input": ("Input length (5000) exceeds model's maximum context length (4096).", BOTH),
    "vLLM, the limit": ("maximum context length is 4096 tokens and your request has 5000 input tokens", BOTH),
    "llama.cpp, embeddings": ("input (5000 tokens) is larger than the max context size (4096 tokens). skipping", BOTH),
    "LM Studio": ("tokens to keep from the initial prompt is greater than the context length.", NEITHER),
    "Ollama": ("prompt too long; exceeded max context length by 904 tokens", NEITHER),
    "TGI": ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens and 20", BOTH),
    "Anthropic": ("prompt is too long: 5000 tokens > 4096 maximum", BOTH),
    "Anthropic, the limit": ("input length and `max_tokens` exceed context limit: 5000 + 640 > 4096, decrease", BOTH),
    "Bedrock": ("Input is too long for requested model.", NEITHER),
    "Gemini": ("The input token count (5000) exceeds the maximum number of tokens allowed (4096).", BOTH),
    "Gemini, no count": ("The input token count exceeds the maximum number of tokens allowed (4096).", WINDOW),
    "xAI": ("This model's maximum prompt length is 4096 but the request contains 5000 tokens.", BOTH),
    "Mistral": (
        "Prompt contains 5000 tokens and 0 draft tokens, too large for model with 4096 maximum context length",
        BOTH,
    ),
    "Groq": ("Please reduce the length of the messages or completion.", NEITHER),
    "Cerebras": ("Current length is 5000 while limit is 4096", BOTH),
    "GitHub Copilot": ("prompt token count of 5000 exceeds the limit of 4096", BOTH),
    "Kimi": ("Your request exceeded model token limit: 4096 (requested: 6000)", WINDOW),
    "MiniMax": ("invalid params, context window exceeds limit", NEITHER),
    "Z.ai": ("Prompt exceeds max length", NEITHER),
    "DashScope": ("Range of input length should be [1, 4096]", WINDOW),
    "DS4": ("Prompt has 5,000 tokens, but the configured context size is 4,096 tokens", BOTH),
}


def error_for(message, status=400):
    return faults.from_reply(status, json.dumps({"error": {"message": message}}).encode(), {})


@pytest.mark.parametrize("server", OVERFLOWS)
def test_an_overflow_is_known_with_its_figures(server):
    message, figures = OVERFLOWS[server]
    error = error_for(message)
    assert isinstance(error, Overflow)
    assert (error.window, error.prompt_tokens) == figures


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("message", ["Context size has been exceeded.", "Input prompt is too big compared to KV size."])
def test_a_full_cache_is_no_overflow(message, status):
    assert type(error_for(message, status)) is faults.Crowded


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000"),
        (400, "Too many tokens, please wait before trying again."),
        (400, "Invalid 'user': string too long. Expected a string with maximum length 64"),
        (400, "max_tokens is too large: 9000. This model supports at most 4096 completion tokens"),
        (500, "input (5000 tokens) is too large to process. increase the physical batch size"),
        (500, "Failed to load the model with n_ctx = 4096"),
    ],
)
def test_other_limits_are_none_of_these(status, message):
    assert not isinstance(error_for(message, status), Overflow | faults.Crowded | ToolsUnsupported)
