"""The search APIs that reports are collected from, each under a path of its own.

The replies have the shapes of recorded ones, and made-up words. Each API refuses what its
vendor is known to refuse.
"""

import re
import threading
from collections import defaultdict
from dataclasses import dataclass

from fact_dagster_tests.small_world import DAM
from fact_dagster_tests.stand_ins.server import Reply, StandIn

KEY = "made-up-key-0123456789"
READ, WRITTEN, COST = 900, 100, 0.25  # of each reply; COST where the vendor reports one
_AZURE_PATHS = "openai/(responses|deployments/ours/chat/completions)"
VENDORS = ("openai", "gemini", "anthropic", "perplexity", "xai", "openrouter")


def error(status, message, headers=(), **fields):
    return Reply({"error": {"message": message, **fields}}, status, dict(headers))


def hang_up(request):
    return None


@dataclass
class Job:
    prompt: str
    result: dict
    polls: int = 0


class SearchApis(StandIn):
    """By prompt, each used up in order: `starts` and `polls` hold a Reply, or a function of the
    request, to answer with instead; `results` holds fields that replace those of a reply."""

    def __init__(self, site):
        super().__init__()
        self.cited = f"{site}/dam"
        self.starts, self.polls, self.results = (defaultdict(list) for _ in range(3))
        self.accepted = []  # the prompt of each request that is billed
        self.jobs = {}
        self.polls_to_finish = 2
        self.on_accept = lambda prompt: None
        self._state = threading.Lock()

    @property
    def env(self):
        keys = {f"{name.upper()}_API_KEY": KEY for name in VENDORS}
        urls = {f"{name.upper()}_BASE_URL": f"{self.url}/{name}" for name in VENDORS}
        return keys | urls | {"OPENAI_BASE_URL": f"{self.url}/openai/v1", "FACT_BACKOFF": "0.001"}

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def respond(self, request):
        vendor, _, path = request.path[1:].partition("/")
        header = {"gemini": "x-goog-api-key", "anthropic": "x-api-key"}.get(vendor)
        if vendor == "azure":
            path, _, query = path.partition("?")
            if query != "api-version=2025-04-01" or not re.match(_AZURE_PATHS, path):
                return error(404, "Resource not found")
            vendor, header = "openai", "api-key"
            path = re.sub("^openai(/deployments/ours)?", "v1", path)
        if request.headers.get(header or "Authorization") != (KEY if header else f"Bearer {KEY}"):
            given = request.headers.get(header or "Authorization")
            return error(401, f"Incorrect API key provided: {given}")
        if job := re.fullmatch(r"v1(?:/responses|beta/interactions)/([\w-]+)(/cancel)?", path):
            return self._cancel(job[1]) if job[2] else self._poll(request, job[1])
        body = request.json()
        route = (vendor, re.sub("models/.*:", "models/M:", path))
        if route not in _ROUTES:
            return error(404, "No such path")
        prompt_of, is_valid, result_of = _ROUTES[route]
        if not is_valid(body, request.headers):
            return error(400, "The request is not one that this API takes")
        prompt = prompt_of(body)
        if self.starts[prompt]:
            return _instead(self.starts[prompt].pop(0), request)
        model = body.get("model") or path.partition("models/")[2].partition(":")[0]
        result = result_of(model or "made-up-model", self.cited)
        result |= self.results[prompt].pop(0) if self.results[prompt] else {}
        with self._state:
            self.accepted.append(prompt)
            job_id = f"job_{len(self.accepted):024}"
        self.on_accept(prompt)
        if not body.get("background"):
            return Reply({"id": job_id} | result)
        self.jobs[job_id] = Job(prompt, {"id": job_id} | result)
        return Reply({"id": job_id, "status": "queued", "output": [], "usage": None, "error": None})

    def _poll(self, request, job_id):
        if not (job := self.jobs.get(job_id)):
            return error(404, "No such job")
        if self.polls[job.prompt]:
            return _instead(self.polls[job.prompt].pop(0), request)
        job.polls += 1
        is_ready = job.polls >= self.polls_to_finish
        return Reply(job.result if is_ready else {"id": job_id, "status": "in_progress"})

    def _cancel(self, job_id):
        self.jobs[job_id].result["status"] = "cancelled"
        return Reply({"id": job_id, "status": "cancelling"})


def _instead(reply, request):
    return reply(request) if callable(reply) else reply


def _response(model, text, annotations, before, usage=()):
    content = [{"type": "output_text", "text": text, "annotations": annotations}]
    message = {"type": "message", "role": "assistant", "status": "completed", "content": content}
    return {
        "object": "response",
        "status": "completed",
        "error": None,
        "model": model,
        "output": [before, message],
        "usage": {"input_tokens": READ, "output_tokens": WRITTEN, **dict(usage)},
    }


def _openai(model, url, usage=()):
    text = f"{DAM} ([county.example]({url}))"
    link = {"type": "url_citation", "start_index": len(DAM) + 1, "end_index": len(text), "url": url}
    return _response(model, text, [link], {"type": "web_search_call", "status": "completed"}, usage)


def _xai(model, url):
    searches = {"web_search_calls": 1}
    ticks = int(COST * 10**10)
    return _openai(
        model, url, {"server_side_tool_usage_details": searches, "cost_in_usd_ticks": ticks}
    )


def _perplexity(model, url):
    found = {"type": "search_results", "results": [{"id": 1, "url": url, "title": "Notes"}]}
    return _response(model, f"{DAM}[web:1]", [], found, {"cost": {"total_cost": COST}})


def _chat(model, url, usage=()):
    message = {"role": "assistant", "content": f"{DAM} ([county.example]({url}))", "refusal": None}
    return {
        "object": "chat.completion",
        "model": model,
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {"prompt_tokens": READ, "completion_tokens": WRITTEN, **dict(usage)},
    }


def _openrouter(model, url):
    return _chat(model, url, {"cost": COST, "server_tool_use_details": {"web_search_requests": 1}})


def cited_block(statement, url):
    citation = {"type": "web_search_result_location", "url": url, "cited_text": statement}
    return {"type": "text", "text": statement, "citations": [citation]}


def search_result(content):
    return {"type": "web_search_tool_result", "tool_use_id": "tool_1", "content": content}


def _anthropic(model, url):
    searches = {"web_search_requests": 1}
    return {
        "type": "message",
        "role": "assistant",
        "model": model,
        "stop_reason": "end_turn",
        "content": [
            {"type": "server_tool_use", "id": "tool_1", "name": "web_search", "input": {}},
            search_result([{"type": "web_search_result", "url": url}]),
            cited_block(DAM, url),
        ],
        "usage": {"input_tokens": READ, "output_tokens": WRITTEN, "server_tool_use": searches},
    }


def _grounding(model, url):
    support = {"segment": {"endIndex": len(DAM), "text": DAM}, "groundingChunkIndices": [0]}
    grounding = {
        "groundingChunks": [{"web": {"uri": url}}],
        "groundingSupports": [support],
        "webSearchQueries": ["Elmford dam"],
    }
    content = {"role": "model", "parts": [{"text": DAM}]}
    tokens = {"prompt": READ, "toolUsePrompt": 50, "candidates": WRITTEN - 5, "thoughts": 5}
    return {
        "candidates": [
            {"content": content, "finishReason": "STOP", "groundingMetadata": grounding}
        ],
        "usageMetadata": {f"{kind}TokenCount": number for kind, number in tokens.items()},
        "modelVersion": model,
    }


def _interaction(model, url):
    claim = {"type": "url_citation", "start_index": 0, "end_index": len(DAM), "url": url}
    text = {"type": "text", "text": DAM, "annotations": [claim]}
    tokens = {"input": READ - 50, "tool_use": 50, "output": WRITTEN - 5, "thought": 5}
    return {
        "object": "interaction",
        "status": "completed",
        "model": model,
        "steps": [{"type": "thought"}, {"type": "model_output", "content": [text]}],
        "usage": {f"total_{kind}_tokens": number for kind, number in tokens.items()}
        | {"grounding_tool_count": [{"type": "google_search", "count": 1}]},
    }


def _input(body):
    return body["input"]


def _message(body):
    return body["messages"][0]["content"]


def _has_tool(body, kind):
    return any(tool.get("type") == kind for tool in body.get("tools", ()))


# Where the prompt is, whether the request is valid, and the finished reply.
_ROUTES = {
    ("openai", "v1/responses"): (_input, lambda b, h: _has_tool(b, "web_search"), _openai),
    ("openai", "v1/chat/completions"): (_message, lambda b, h: "tools" not in b, _chat),
    ("xai", "v1/responses"): (
        _input,
        lambda b, h: _has_tool(b, "web_search") and "background" not in b,
        _xai,
    ),
    ("perplexity", "v1/responses"): (
        _input,
        lambda b, h: "effort" in b or ("tool_choice" in b and _has_tool(b, "web_search")),
        _perplexity,
    ),
    ("openrouter", "v1/chat/completions"): (
        _message,
        lambda b, h: _has_tool(b, "openrouter:web_search"),
        _openrouter,
    ),
    ("anthropic", "v1/messages"): (
        _message,
        lambda b, h: (
            h["anthropic-version"]
            and b["max_tokens"] <= 21_300
            and _has_tool(b, "web_search_20250305")
        ),
        _anthropic,
    ),
    ("gemini", "v1beta/models/M:generateContent"): (
        lambda body: body["contents"][0]["parts"][0]["text"],
        lambda b, h: b["tools"] == [{"googleSearch": {}}],
        _grounding,
    ),
    ("gemini", "v1beta/interactions"): (
        _input,
        lambda b, h: b["agent"] and b["background"],
        _interaction,
    ),
}
