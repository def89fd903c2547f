"""A gRPC server whose schema each test writes. protoc says what the right bytes are."""

import contextlib
import json
import subprocess
from pathlib import Path

from daemons import installed
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from programs import COWRK, execute, load
from stream_peers import peer

BUY = "--grpc=shop.Till/Buy"
WATCH = "--grpc=shop.Till/Watch"
URL = "type.googleapis.com/"
TILL = """service Till { rpc Buy(Item) returns (Item);
  rpc Watch(Item) returns (stream Item); rpc Fill(stream Item) returns (Item); }"""
HOLDER = 'import "google/protobuf/any.proto"; message Item { string v = 1; google.protobuf.Any more = 2; }'


def proto(name, text, syntax="proto3"):
    path = Path(f"{name}.proto")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'syntax = "{syntax}"; package shop; {text}')
    return path


def compiled(*paths):
    """The descriptions of just these files."""
    execute(installed("protoc"), "-oall.pb", *paths)
    by_name = {file.name: file for file in FileDescriptorSet.FromString(Path("all.pb").read_bytes()).file}
    return [by_name[str(path)] for path in paths]


def encoded(text):
    """An Item in hex, from the text format."""
    command = [installed("protoc"), "--encode=shop.Item", *Path().glob("*.proto")]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout.hex()


def by_symbol(files):
    return {
        f"shop.{part.name}": [file]
        for file in files
        for part in [*file.message_type, *file.enum_type, *file.service]
    }


@contextlib.contextmanager
def till(files=None, **settings):
    described = {
        name: [file.SerializeToString().hex() for file in some] for name, some in (files or {}).items()
    }
    Path("till.json").write_text(json.dumps({"files": described, **settings}))
    with peer("grpc_till.py", "http", "till.json") as server:
        yield server


def shown(server, *flags):
    """The JSON of one reply."""
    lines = execute(COWRK, BUY, "--debug", *flags, server.url).out.splitlines()
    return json.loads(next(line[2:] for line in lines if line.startswith("< {")))


def causes(server, *flags):
    return load("-c1", "-n2", *flags, server.url, code=None)["errors/causes"]


def any_of(name, **fields):
    return {"@type": URL + name, **fields}
