"""A stand-in for OpenRouter's `GET /api/v1/generation`, on loopback, with its documented replies."""

import json
import secrets
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

# In parts, so that no scanner takes it for a real one.
KEY = "sk-" + "or-v1-" + "0a" * 32
SECRET = "5e" * 32


class OpenRouter:
    """Each key is an account, which sees only its own generations.

    `asked` lists each request's key and id. `on_request(key, id)` runs before each reply, and may block.
    """

    def __init__(self):
        self.key, self.keys = KEY, {KEY}
        self.asked, self.on_request = [], lambda key, id: None
        self._generations, self._failures = {}, {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v1"
        self.environment = {"TEAMLORE_OPENROUTER_URL": self.url, "TEAMLORE_SECRET_KEY": SECRET}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def new_key(self):
        """The key of another account."""
        self.keys.add(key := KEY[:-16] + secrets.token_hex(8))
        return key

    def generate(self, cost="0.0015", *, id=None, key=KEY, at=None, alias=None, **fields):
        """Make a call, and return its id. `cost` is dollars, and goes into the JSON as it is written."""
        id = id or f"gen-{secrets.token_hex(10)}"
        data = {
            "id": id,
            "upstream_id": f"chatcmpl-{secrets.token_hex(8)}",
            "created_at": (at or datetime.now(UTC)).isoformat(),
            "model": "example/small",
            "provider_name": "Example",
            "total_cost": "<cost>",
            "usage": "<cost>",
            "upstream_inference_cost": None,
            "cache_discount": None,
            "is_byok": False,
            "cancelled": False,
            "streamed": True,
            "finish_reason": "stop",
            "tokens_prompt": 120,
            "tokens_completion": 30,
            **fields,
        }
        body = json.dumps({"data": data}).replace('"<cost>"', str(cost))
        self._generations[key, id] = self._generations[key, alias or id] = body
        return id

    def fail(self, status, *, key=KEY, times=1, headers=None, body=None):
        """Answer the key's next requests so. With the status None, hang up."""
        self._failures.setdefault(key, deque()).extend([(status, headers or {}, body)] * times)

    def reply(self, path, key, id):
        self.asked.append((key, id))
        self.on_request(key, id)
        if self._failures.get(key):
            return self._failures[key].popleft()
        if path != "/api/v1/generation":
            return 404, {}, None
        if key not in self.keys:
            return 401, {}, None
        if not id:
            return 400, {}, None
        body = self._generations.get((key, id))
        return 200 if body else 404, {}, body

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        url, key = urlsplit(self.path), self.headers.get("Authorization", "").removeprefix("Bearer ")
        id = parse_qs(url.query).get("id", [""])[0]
        status, headers, body = self.server.stand_in.reply(url.path, key, id)
        if status is None:
            self.close_connection = True
            return
        if body is None:
            message = HTTPStatus(status).phrase if status in list(HTTPStatus) else "Error"
            body = json.dumps({"error": {"code": status, "message": message}})
        self.send_response(status)
        sent = {"Content-Type": "application/json", "Content-Length": len(body.encode()), **headers}
        for name, value in sent.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
