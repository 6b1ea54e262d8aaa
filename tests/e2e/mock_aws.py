"""S3 and STS on loopback, for what their documents allow and SeaweedFS never does.

It takes a request's access key from its signature, and leaves checking signatures to the tests on SeaweedFS.
"""

import collections
import contextlib
import hashlib
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

BUCKET = "/bucket"


def xml(tag, *children, **fields):
    inner = "".join(children) + "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f"<{tag}>{inner}</{tag}>"


def error(status, code):
    return status, xml("Error", Code=code)


class MockAws(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects = {}
        self.requests = collections.Counter()  # By method.
        self.regions = set()
        self.keys = {"key": (None, float("inf"))}  # The session token and the expiry of each.
        self.web_token, self.key_seconds = "first", 3600
        self.empty_pages = False
        self.fault = lambda method, key: None  # May block, or return a reply.
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request, client_address):
        """A server under test may hang up."""

    def assume_role(self, form):
        assert (form["Action"], form["Version"]) == ("AssumeRoleWithWebIdentity", "2011-06-15")
        if form["WebIdentityToken"] != self.web_token or not form["RoleArn"] or not form["RoleSessionName"]:
            return 400, xml("ErrorResponse", xml("Error", Code="InvalidIdentityToken"))
        key, expiry = f"temporary{len(self.keys)}", time.time() + self.key_seconds
        self.keys[key] = (f"token/{key}+=", expiry)
        fields = {"AccessKeyId": key, "SecretAccessKey": "secret", "SessionToken": self.keys[key][0]}
        keys = xml("Credentials", **fields, Expiration=datetime.fromtimestamp(expiry, UTC).isoformat())
        return 200, xml("AssumeRoleWithWebIdentityResponse", xml("AssumeRoleWithWebIdentityResult", keys))

    def refuse_key(self, headers):
        key, region = re.search(
            r".*Credential=(\w+)/\d+/([\w-]+)/s3|", headers.get("Authorization", "")
        ).groups()
        self.regions.add(region)
        if key not in self.keys or self.keys[key][0] != headers.get("x-amz-security-token"):
            return error(403, "InvalidAccessKeyId")
        return error(400, "ExpiredToken") if time.time() > self.keys[key][1] else None

    def list(self, query):
        kind, _, after = query.get("continuation-token", "").partition(" /+= ")
        after = after if kind else query.get("start-after", "")
        keys = sorted(key for key in list(self.objects) if key > after and key.startswith(query["prefix"]))
        empty = self.empty_pages and kind != "full"
        page = [] if empty else keys[: min(int(query["max-keys"]), 2 if self.empty_pages else 1000)]
        fields = {"IsTruncated": str(len(page) < len(keys)).lower()}
        if len(page) < len(keys):
            fields["NextContinuationToken"] = f"full /+= {after}" if empty else f"any /+= {page[-1]}"
        now = datetime.now(UTC).isoformat()
        contents = [
            xml("Contents", Key=key, Size=len(data), LastModified=now, ETag=hashlib.md5(data).hexdigest())
            for key in page
            if (data := self.objects.get(key)) is not None
        ]
        return 200, xml("ListBucketResult", *contents, **fields)

    def answer(self, method, url, headers, body):
        """Returns the status, the body and any headers."""
        key = url.path.removeprefix(BUCKET).lstrip("/")
        self.requests[method] += 1
        if method == "POST":
            return self.fault(method, key) or self.assume_role(dict(parse_qsl(body.decode())))
        if reply := self.refuse_key(headers) or self.fault(method, key):
            return reply
        if not key:
            return self.list(dict(parse_qsl(url.query, keep_blank_values=True)))
        if method == "PUT":
            self.objects[key] = body
            return 200, b""
        if method == "DELETE":
            self.objects.pop(key, None)
            return 204, b""
        if (data := self.objects.get(key)) is None:
            return error(404, "NoSuchKey")
        if "Range" not in headers:
            return 200, data
        first, last = map(int, re.findall(r"\d+", headers["Range"]))
        return 206, data[first : last + 1], ("Content-Range", f"bytes {first}-{last}/{len(data)}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, *headers = self.server.answer(self.command, urlsplit(self.path), self.headers, sent)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for header in [("Content-Length", len(body)), *headers]:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def running():
    with MockAws() as aws:
        yield aws
        aws.shutdown()
