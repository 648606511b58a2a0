"""Stand-ins for chat completions: OpenAI, and the servers that follow it, each in its own way."""

from fact_dagster_tests.stand_ins.models import ModelStandIn, count_tokens
from fact_dagster_tests.stand_ins.server import Reply


def error(status, message, *, code=None, kind="invalid_request_error", param=None, headers=None):
    body = {"message": message, "type": kind, "param": param, "code": code}
    return Reply({"error": body}, status, headers or {})


def router_error(code, message, *, status=None, headers=None, **metadata):
    """OpenRouter's form. Its HTTP status can be 200."""
    body = {"code": code, "message": message} | ({"metadata": metadata} if metadata else {})
    return Reply({"error": body}, status or code, headers or {})


def chat(message, finish="stop", **choice):
    """A completion with exactly this message."""
    choices = [{"message": {"role": "assistant", **message}, "finish_reason": finish, **choice}]
    return Reply({"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": 2}})


def _is_strict(schema):
    if schema.get("type") == "array":
        return _is_strict(schema["items"])
    if schema.get("type") != "object":
        return True
    properties = schema["properties"]
    closed = schema.get("additionalProperties") is False and schema["required"] == list(properties)
    return closed and all(map(_is_strict, properties.values()))


class ChatStandIn(ModelStandIn):
    """Takes any parameter. `formats` are the response formats that it knows."""

    provider = "openai"
    needs_key = False

    def __init__(self, *, formats=("json_schema", "json_object"), **options):
        super().__init__(**options)
        self.formats = formats

    @property
    def env(self):
        prefix = self.provider.upper()
        key = {f"{prefix}_API_KEY": self.key} if self.needs_key else {}
        return {f"{prefix}_BASE_URL": self.url + "/v1", **key}

    def prompt_in(self, body):
        return "".join(message["content"] for message in body["messages"])

    def refuse(self, request, body):
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.needs_key and sent != self.key:
            return error(401, f"Incorrect API key provided: {sent}.", code="invalid_api_key")
        if (request.method, request.path) != ("POST", "/v1/chat/completions"):
            return Reply("404 page not found", 404)
        form = body.get("response_format")
        if form and form["type"] not in self.formats:
            message = f"'response_format' of type '{form['type']}' is not supported."
            return error(400, message, param="response_format")
        return self.quirk(body, count_tokens(self.prompt_in(body)))

    def quirk(self, body, tokens):
        return None

    def tokens_read(self, tokens):
        return tokens

    def completion(self, request, body, text, finish):
        message = {"role": "assistant", "content": text, "refusal": None}
        usage = {
            "prompt_tokens": self.tokens_read(count_tokens(self.prompt_in(body))),
            "completion_tokens": count_tokens(text),
        }
        return {
            "object": "chat.completion",
            "model": self.version or body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish or "stop"}],
            "usage": usage | {"total_tokens": sum(usage.values())},
        }


class OpenAIStandIn(ChatStandIn):
    """OpenAI with a reasoning model."""

    needs_key = True

    @property
    def env(self):
        return super().env | {"LLM_BACKEND": "openai"}

    def quirk(self, body, tokens):
        if "max_tokens" in body:
            message = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return error(400, message, code="unsupported_parameter", param="max_tokens")
        if body.get("temperature", 1) != 1:
            message = "Only the default (1) value is supported."
            return error(400, message, code="unsupported_value", param="temperature")
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        if schema and not (schema["type"] == "object" and _is_strict(schema)):
            return error(400, "Invalid schema.", param="response_format")
        if self.context and tokens > self.context:
            return error(400, "Your input is over the limit.", code="context_length_exceeded")
        return None


class OpenRouterStandIn(ChatStandIn):
    provider = "openrouter"
    needs_key = True

    def quirk(self, body, tokens):
        if self.context and tokens > self.context:
            message = f"This endpoint's maximum context length is {self.context} tokens."
            return router_error(400, message)
        return None


class VllmStandIn(ChatStandIn):
    """Counts the cap on the reply against the context."""

    def quirk(self, body, tokens):
        wanted = tokens + body.get("max_tokens", body.get("max_completion_tokens", 0))
        if self.context and wanted > self.context:
            message = (
                f"This model's maximum context length is {self.context} tokens. However, you"
                f" requested {wanted} tokens. Please reduce the messages or max_tokens."
            )
            return Reply({"object": "error", "message": message, "code": 400}, 400)
        return None


class LlamaCppStandIn(ChatStandIn):
    def quirk(self, body, tokens):
        if self.context and tokens > self.context:
            details = {"n_prompt_tokens": tokens, "n_ctx": self.context}
            message = "the request exceeds the available context size, try increasing it"
            body = {"code": 400, "message": message, "type": "exceed_context_size_error"}
            return Reply({"error": body | details}, 400)
        return None


class OllamaStandIn(ChatStandIn):
    """Reads only half a window of a prompt that is too long, and does not say so."""

    def __init__(self, *, context=4096, **options):
        super().__init__(context=context, **options)

    def tokens_read(self, tokens):
        return tokens if tokens <= self.context else self.context // 2 + 2

    def completion(self, request, body, text, finish):
        if count_tokens(self.prompt_in(body)) > self.context:
            # It lost the start of the prompt, and with it any evidence.
            text = text.replace('"supported"', '"unsupported"')
        return super().completion(request, body, text, finish)
