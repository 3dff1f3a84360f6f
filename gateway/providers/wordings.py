"""What real servers say when they refuse a request, and what they mean. These are fixed messages, never a chat's."""

import re
from enum import Enum, auto
from typing import NamedTuple

from gateway.codec import count


class Meaning(Enum):
    """Where a message has several, the first holds."""

    OVERFLOW = auto()  # this request is too long for the window
    CROWDED = auto()  # the cache that parallel requests share is full; alone, this one may well fit
    NO_TOOLS = auto()


# Each row is a phrase, and the servers that use it. WINDOW and PROMPT stand for those figures, in tokens.
_WORDINGS: dict[Meaning | None, dict[str, str]] = {
    Meaning.OVERFLOW: {
        r"context_length_exceeded": "OpenAI, Groq, Cerebras",
        r"input tokens exceed the configured limit of WINDOW": "OpenAI",
        r"exceed_context_size_error": "llama.cpp",
        r"maximum context (?:length|size)(?: is| of)?(?: \(?WINDOW)?": "OpenAI, vLLM, OpenRouter, DeepSeek",
        r"(?:exceed\w*|(?:larger|longer|greater) than) [\w' ]{0,35}(?:context|model) (?:size|length|window)": (
            "OpenAI, llama.cpp, LM Studio, vLLM, SGLang, Ollama"
        ),
        r"context (?:length|window|limit) (?:has been |was |is )?(?:exceeded|is only)": "vLLM, and many gateways",
        r"context (?:the )?overflow|reached context length|n_keep.{0,20}>= ?n_ctx": "LM Studio",
        r"input length \(?PROMPT(?: tokens\))? exceeds the maximum allowed (?:input )?length (?:of |\()WINDOW": (
            "SGLang, Baseten, OpenRouter"
        ),
        r"`inputs` tokens \+ `max_new_tokens` must be <= WINDOW(?:\. Given: PROMPT)?": "TGI, Together",
        r"prompt (?:is )?too long(?:: PROMPT tokens > WINDOW)?": "Anthropic, Ollama, Z.ai",
        r"exceeds? context limit(?:: PROMPT \+ \d+ > WINDOW)?": "Anthropic",
        r"input is too long for requested model": "Bedrock",
        r"input token count(?: \(PROMPT\))? exceeds the maximum(?: number of tokens allowed \(?WINDOW)?": "Gemini",
        r"maximum prompt length is WINDOW(?: but the request contains PROMPT)?": "xAI",
        r"prompt contains PROMPT tokens.{0,40} for model with WINDOW": "Mistral",
        r"reduce the length of the messages": "Groq, Cerebras",
        r"current length is PROMPT while limit is WINDOW": "Cerebras",
        r"prompt token count of PROMPT exceeds the limit of WINDOW": "GitHub Copilot",
        r"exceeded model token limit(?:: WINDOW)?": "Kimi",
        r"context window exceeds limit": "MiniMax",
        r"prompt exceeds max length|model_context_window_exceeded": "Z.ai",
        r"range of input length should be \[1, ?WINDOW": "DashScope",
        r"prompt has PROMPT tokens, but the configured context size is WINDOW": "DS4",
    },
    Meaning.CROWDED: {
        r"context size has been exceeded": "llama.cpp, LM Studio",
        r"too big compared to KV size": "older llama.cpp, ik_llama.cpp",
    },
    Meaning.NO_TOOLS: {
        r"does not support tools": "Ollama",
        r"requires --jinja": "llama.cpp",
        r"requires --enable-auto-tool-choice": "vLLM",
        r"no endpoints found that support tool use": "OpenRouter",
    },
    None: {  # figures that stand beside a phrase above
        r"n_ctx\W{1,5}WINDOW": "llama.cpp, LM Studio",
        r"(?:context|maximum model) (?:length|size|window)(?: is| of)?(?: only)? \(?WINDOW": "most",
        r"(?:n_prompt_tokens\W{1,5}|n_keep\W ?\(?|keep the first )PROMPT": "llama.cpp, LM Studio",
        r"(?:request|input|input length) \(PROMPT": "llama.cpp, SGLang",
        r"(?:resulted in|prompt \(length) PROMPT": "OpenAI, vLLM",
        r"(?<![\d,])(?<!at least )PROMPT (?:in the messages|input tokens|of text input)": "OpenAI, vLLM, OpenRouter",
    },
}
_FIGURE = re.compile("WINDOW|PROMPT")
_PATTERNS = [
    (meaning, re.compile(_FIGURE.sub(lambda name: rf"(?P<{name[0]}>\d[\d,]{{1,12}})", phrase), re.IGNORECASE))
    for meaning, phrases in _WORDINGS.items()
    for phrase in phrases
]


class ErrorReading(NamedTuple):
    meaning: Meaning | None
    window: int | None
    prompt: int | None


def read(message: str) -> ErrorReading:
    found = [(meaning, match) for meaning, pattern in _PATTERNS if (match := pattern.search(message))]

    def figure(name: str) -> int | None:
        told = (text for _, match in found if (text := match.groupdict().get(name)))
        return count(int(next(told, "0").replace(",", "")))

    return ErrorReading(found[0][0] if found else None, figure("WINDOW"), figure("PROMPT"))
