"""Requests to a MemOS REST server."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

Json = dict[str, Any]


@dataclass(frozen=True)
class Client:
    url: str
    key: str = field(default="", repr=False)

    def is_up(self) -> bool:
        return "status" in self._send_request("health", None)

    def post(self, action: str, **request: object) -> Any:
        """POST `request` to /product/`action`, and return the reply's `data`.

        Raises:
            RuntimeError: The server answered with an error status.
            ConnectionError: The server is unreachable.
        """
        return self._send_request(f"product/{action}", json.dumps(request).encode())["data"]

    def _send_request(self, path: str, body: bytes | None) -> Any:
        endpoint = f"{self.url.rstrip('/')}/{path}"
        request = Request(endpoint, body, {"Content-Type": "application/json"})
        if self.key:
            request.add_unredirected_header("Authorization", self.key)
        try:
            with urlopen(request) as response:
                return json.load(response)
        except HTTPError as error:
            detail = error.read(200).decode(errors="replace")
            advice = "Set MEMOS_KEY to its key." if error.code in (401, 403) else detail
            raise RuntimeError(f"{endpoint} answered {error.code}. {advice}") from None
        except URLError as error:
            raise ConnectionError(f"No MemOS server at {self.url}: {error.reason}") from None
