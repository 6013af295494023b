"""A backend's view of the gateway, through the OpenAI SDK."""

import ssl

import numpy as np
import openai

TOOL = {"name": "save", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": TOOL}]

# Loading the default certificates takes longer than most tests.
_TLS_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class GatewayClient:
    def __init__(self, gateway, **options):
        self.caller = gateway.register_caller()
        http = openai.DefaultHttpxClient(verify=_TLS_CONTEXT, trust_env=False)
        options = {"api_key": self.caller.token, "max_retries": 0} | options
        self.sdk = openai.OpenAI(base_url=gateway.url, http_client=http, **options)

    @property
    def calls(self):
        return self.caller.calls

    def create_completion(self, text, **fields):
        messages = [{"role": "user", "content": text}]
        return self.sdk.chat.completions.create(model="any", messages=messages, **fields)

    def get_text(self, text, **fields):
        return self.create_completion(text, **fields).choices[0].message.content

    def embed_texts(self, *texts, **fields):
        data = self.sdk.embeddings.create(model="any", input=list(texts), **fields).data
        return np.array([row.embedding for row in data])
