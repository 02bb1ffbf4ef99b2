"""A client of the HTTP API, for tests."""

import http.client
import json
import socket
from urllib.parse import urlsplit

from conftest import PATIENCE

ANY_PORT = 'http: {listen: "127.0.0.1:0"%s}\n'


class Api:
    """`api("GET", "/v1/jobs")` checks the status, and returns the body: parsed, if it is JSON."""

    def __init__(self, rota, *token_options, **identity):
        self.keys = rota.json("token", "create", *token_options, **identity)
        self.headers = {"Authorization": "Bearer " + self.keys["token"]}
        self.find(rota)

    def find(self, rota):
        self.url = rota.json("server", "status")["http"]
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port

    def connect(self):
        return http.client.HTTPConnection(*self.address, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection(self.address, PATIENCE)

    def open(self, verb, path, body=None, headers=None):
        connection = self.connect()
        text = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(verb, path, text, (self.headers if headers is None else headers)
                           | {"Connection": "close"})
        return connection.getresponse()

    def __call__(self, verb, path, body=None, status=200, headers=None):
        with self.open(verb, path, body, headers) as reply:
            self.reply, data = reply, reply.read()
        assert status in (None, reply.status), data
        return json.loads(data) if reply.headers["Content-Type"] == "application/json" else data

    def refusal(self, status, verb, path, body=None, headers=None):
        return self(verb, path, body, status, headers)["error"]["message"]


def serve(rota, limits="", settings="", **options):
    rota.configure(ANY_PORT % limits + settings, **options)
    return Api(rota)


class Events:
    """`last` is the id to resume from."""

    def __init__(self, api, last=None):
        self.reply = api.open("GET", "/v1/events", headers=api.headers | (
            {} if last is None else {"Last-Event-ID": last}))
        assert self.reply.headers["Content-Type"] == "text/event-stream"
        self.last = last
        self.first = self.read()

    def read(self):
        """The fields of the next block; None once the stream has ended."""
        fields = {}
        try:
            while (line := self.reply.readline().decode()) != "\n":
                if not line:
                    return None
                name, _, fields[name] = line.strip().partition(": ")
        except http.client.IncompleteRead:
            return None
        self.last = fields.get("id", self.last)
        return fields

    def until(self, job, state):
        """The job events up to that one."""
        seen, block, self.first = [], self.first, {}
        while True:
            assert block.get("event") != "reset"
            if "data" in block:
                seen.append(json.loads(block["data"]) | {"number": int(block["id"])})
                if (seen[-1]["id"], seen[-1]["state"]) == (job, state):
                    return seen
            block = self.read()
