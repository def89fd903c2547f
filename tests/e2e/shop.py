"""A Flask application that gets a known share of its answers wrong. The number in the path decides."""

import gzip
import json
import zlib

import brotli
import zstandard
from flask import Flask, Response, redirect

app = Flask(__name__)
CODINGS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
}
FAULTS = {0: "crash", 1: "login", 2: "state", 3: "header", 4: "text"}


@app.route("/item/<int:number>")
def item(number):
    fault = FAULTS.get(number % 20, "none")
    if fault == "login":
        answer = redirect("/login")
    else:
        document = {
            "text": "x" * (number * 997 % 40_000),
            "motto": "closed" if fault == "text" else "open for business",
            "state": "error" if fault == "state" else "ok",
        }
        body = json.dumps({"error": "the database is down"} if fault == "crash" else document).encode()
        coding = list(CODINGS)[number // 20 % len(CODINGS)]
        packed = CODINGS[coding](body)
        chunks = iter([packed[:1], packed[1:9], packed[9:]])
        answer = Response(chunks if number % 3 else packed, 500 if fault == "crash" else 200)
        answer.content_type = "text/html" if fault == "header" else "application/json; charset=utf-8"
        answer.content_encoding = coding
    answer.headers["X-Fault"] = fault
    return answer


@app.route("/login")
def login():
    return {"state": "ok", "motto": "open for business"}
