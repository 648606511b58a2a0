"""A stand-in for Azure OpenAI, with its dated API and its v1 API."""

from dataclasses import replace

from fact_dagster_tests.stand_ins.openai import OpenAIStandIn, error
from fact_dagster_tests.stand_ins.server import Reply

DEPLOYMENT = "our-judge"


def out_of_tokens(headers):
    message = "Your requests have exceeded token rate limit of your current pricing tier."
    return error(429, message, code="429", headers=headers)


def filtered():
    inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": {}}
    message = "The prompt met the content management policy, we think. Change it and retry."
    body = {"message": message, "type": None, "param": "prompt", "code": "content_filter"}
    return Reply({"error": body | {"status": 400, "innererror": inner}}, 400)


class AzureStandIn(OpenAIStandIn):
    """A call whose prompt and cap are over `quota` gets a 429 with `quota_headers`."""

    quota, quota_headers = None, None

    def quirk(self, body, tokens):
        if self.quota and tokens + body.get("max_completion_tokens", 0) > self.quota:
            return out_of_tokens(self.quota_headers)
        return super().quirk(body, tokens)

    def refuse(self, request, body):
        path, _, query = request.path.partition("?")
        parts = path.removesuffix("/chat/completions").split("/")[1:]
        if parts == ["openai", "v1"]:
            name, key = body["model"], request.headers.get("Authorization", "")[len("Bearer ") :]
        elif parts[:-1] == ["openai", "deployments"] and query.startswith("api-version="):
            name, key = parts[-1], request.headers.get("api-key")
        else:
            return error(404, "Resource not found", code="404")
        if key != self.key:
            return error(401, "Access denied due to invalid subscription key.", code="401")
        if name != DEPLOYMENT:
            return error(404, "The deployment does not exist.", code="DeploymentNotFound")
        headers = {"Authorization": f"Bearer {key}"}
        return super().refuse(replace(request, path="/v1/chat/completions", headers=headers), body)
