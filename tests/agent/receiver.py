"""Stands in for Pyroscope on loopback: receiver.py ANSWERS [CERTIFICATE KEY]

ANSWERS are statuses or "hang", separated by commas, one for each request; the last one repeats.
With "deaf" it holds its port and refuses every connection.
It writes its port to the file `port`, each request to `requests`, and each accepted series to
`series`, as a line of its pprof's file and its labels. With `--file BODY` it only does that last.
"""
import http.server
import itertools
import json
import os
import ssl
import sys
import threading


def varint(data, at):
    value = 0
    for shift in itertools.count(0, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at


def fields(data, wanted):
    """Every field of a PushRequest is delimited by its length."""
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        size, at = varint(data, at)
        assert tag & 7 == 2 and at + size <= len(data)
        if tag >> 3 == wanted:
            yield data[at:at + size]
        at += size


def append(path, line):
    with open(path, "a", encoding="utf-8") as file:
        print(line, file=file)


def store(series):
    labels = [(next(fields(pair, 1)).decode(), next(fields(pair, 2)).decode())
              for pair in fields(series, 1)]
    assert len(dict(labels)) == len(labels) and {"__name__", "service_name"} <= set(dict(labels))
    for sample in fields(series, 2):
        path = f"{next(numbers)}.pb.gz"
        with open(path, "wb") as file:
            file.write(next(fields(sample, 1)))
        append("series", " ".join([path] + [f"{name}={value}" for name, value in sorted(labels)]))


def accept(body):
    for series in fields(body, 1):
        store(series)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        headers = [self.headers[name] for name in ("Content-Type", "X-Scope-OrgID", "Authorization")]
        append("requests", " ".join(map(str, [answer, self.path, *headers])))
        if answer == "hang":
            threading.Event().wait()
        if answer == "200":
            accept(body)
        text = b"" if answer == "200" else json.dumps({"message": f"no: {headers}"}).encode()
        self.send_response(int(answer))
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


numbers = itertools.count()
if sys.argv[1] == "--file":
    with open(sys.argv[2], "rb") as bodies:
        accept(bodies.read())
    sys.exit()
answers = sys.argv[1].split(",")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.server_bind()
if answers != ["deaf"]:
    server.server_activate()
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
append("port.new", server.server_port)
os.rename("port.new", "port")
threading.Event().wait() if answers == ["deaf"] else server.serve_forever()
