"""A gRPC server on grpcio that knows no schema, and has the reflection that a test asks for.

Usage: grpc_till.py SETTINGS.json. It prints its port, and what it was sent when it is ended. The settings:
  files    for each name of a symbol or a file, the descriptions to answer with, in hex
  answers  the messages to answer each call with, in hex; without them it echoes
  failing  for a version of reflection, or for a name, the status to fail with, or a list of one per try
  delays   for a name, the seconds to take
"""

import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

settings = json.loads(Path(sys.argv[1]).read_text())
seen = {"messages": [], "questions": []}


def fail_if_asked(name, context):
    status = settings.get("failing", {}).get(name)
    if status and isinstance(status, list):
        status = status.pop(0)
    if status:
        context.abort(grpc.StatusCode[status], "as asked")


def reflect(version, questions, context):
    fail_if_asked(version, context)
    for question in map(ServerReflectionRequest.FromString, questions):
        name = question.file_containing_symbol or question.file_by_filename
        seen["questions"].append(name)
        time.sleep(settings.get("delays", {}).get(name, 0))
        fail_if_asked(name, context)
        reply = ServerReflectionResponse(error_response={"error_code": 5})
        if files := settings.get("files", {}).get(name):
            reply.file_descriptor_response.file_descriptor_proto.extend(map(bytes.fromhex, files))
        yield reply.SerializeToString()


def answer(messages, _context):
    sent = [message.hex() for message in messages]
    seen["messages"] += sent
    yield from map(bytes.fromhex, settings.get("answers", sent))


class AnyMethod(grpc.GenericRpcHandler):
    def service(self, call):
        if not call.method.startswith("/grpc.reflection."):
            return grpc.stream_stream_rpc_method_handler(answer)
        return grpc.stream_stream_rpc_method_handler(lambda *rest: reflect(call.method.split(".")[2], *rest))


def finish(*_):
    print(json.dumps(seen), flush=True)
    os._exit(0)


signal.signal(signal.SIGTERM, finish)
server = grpc.server(ThreadPoolExecutor(16), [AnyMethod()])
print(server.add_insecure_port("127.0.0.1:0"), end="")
server.start()
print(flush=True)
while True:
    time.sleep(0.05)
