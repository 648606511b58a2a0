"""A stand-in for Anthropic's Messages API."""

import json

from fact_dagster_tests.stand_ins.models import ModelStandIn, count_tokens
from fact_dagster_tests.stand_ins.server import Reply

_FIELDS = {"model", "max_tokens", "messages", "output_config", "thinking"}


def error(status, message, kind="invalid_request_error", headers=None, **details):
    body = {"type": kind, "message": message} | ({"details": details} if details else {})
    return Reply({"type": "error", "error": body, "request_id": "req_1"}, status, headers or {})


NO_WORKSPACE = "This key is not scoped to a workspace. Send the anthropic-workspace-id header."


class AnthropicStandIn(ModelStandIn):
    """`cached` tokens of each prompt are read from the cache, and counted apart."""

    provider = "anthropic"
    workspace = None  # that a request must name

    def __init__(self, *, longest_reply=64_000, takes_schemas=True, cached=0, **options):
        super().__init__(**options)
        self.longest_reply, self.takes_schemas, self.cached = longest_reply, takes_schemas, cached

    @property
    def env(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key}

    def prompt_in(self, body):
        return "".join(message["content"] for message in body["messages"])

    def refuse(self, request, body):
        if request.headers.get("x-api-key") != self.key:
            return error(401, "invalid x-api-key", "authentication_error")
        if (request.method, request.path) != ("POST", "/v1/messages"):
            return error(404, "Not found", "not_found_error")
        if not request.headers.get("anthropic-version"):
            return error(400, "anthropic-version: header is required")
        if request.headers.get("anthropic-workspace-id") != self.workspace:
            return error(400, NO_WORKSPACE)
        for name in body.keys() - _FIELDS:
            return error(400, f"{name}: Extra inputs are not permitted")
        if (cap := body["max_tokens"]) > self.longest_reply:
            return error(400, f"max_tokens: {cap} > {self.longest_reply}, which is the maximum")
        if body.get("thinking", {}).get("budget_tokens", 0) >= cap:
            return error(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
        if form := body.get("output_config", {}).get("format"):
            if not self.takes_schemas:
                return error(400, f"'{body['model']}' does not support output format.")
            if '"maxItems"' in json.dumps(form) or '"minItems"' in json.dumps(form):
                return error(400, "output_config.format.schema: 'maxItems' is not supported")
        if self.context and (tokens := count_tokens(self.prompt_in(body))) > self.context:
            return error(400, f"prompt is too long: {tokens} tokens > {self.context} maximum")
        return None

    def completion(self, request, body, text, finish):
        thought = {"type": "thinking", "thinking": '{"verdicts": []}', "signature": "x"}
        halves = [{"type": "text", "text": part} for part in (text[:9], text[9:])]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.version or body["model"],
            "content": [thought, *halves],
            "stop_reason": finish or "end_turn",
            "usage": {
                "input_tokens": count_tokens(self.prompt_in(body)) - self.cached,
                "cache_read_input_tokens": self.cached,
                "cache_creation_input_tokens": 0,
                "output_tokens": count_tokens(text),
            },
        }
