"""shop.proto on grpcio. Usage: grpc_shop.py [CERTIFICATE KEY]; protoc's output must be on the path.

It prints its port, and its counts when it is ended.
"""

import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_reflection.v1alpha import reflection
from shop.v1 import shop_pb2
from shop.v1.item_pb2 import Item

calls = []


def note(items, context):
    names = [item.item_name for item in items]
    metadata = {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}
    calls.append({"names": names, "metadata": metadata, "deadline_s": context.time_remaining()})


def obey(item, context):
    if item.fail_with:
        code = next(code for code in grpc.StatusCode if code.value[0] == item.fail_with)
        context.abort(code, "as asked: 100% é")


def get(item, context):
    note([item], context)
    time.sleep(item.delay_ms / 1000)
    obey(item, context)
    if item.item_name == "zip":
        context.set_compression(grpc.Compression.Gzip)
        item.item_name *= 1000
    return item


def list_items(item, context):
    note([item], context)
    for number in range(item.count):
        time.sleep(item.delay_ms / 1000)
        if not context.is_active():
            return
        yield Item(item_name=item.item_name, id=number)
    obey(item, context)


def add(items, context):
    note(items := list(items), context)
    return Item(count=len(items))


def trade(items, context):
    note(items := list(items), context)
    yield from items


def finish(*_):
    print(json.dumps(calls), flush=True)
    os._exit(0)


codec = {"request_deserializer": Item.FromString, "response_serializer": Item.SerializeToString}
methods = {
    "Get": grpc.unary_unary_rpc_method_handler(get, **codec),
    "List": grpc.unary_stream_rpc_method_handler(list_items, **codec),
    "Add": grpc.stream_unary_rpc_method_handler(add, **codec),
    "Trade": grpc.stream_stream_rpc_method_handler(trade, **codec),
}
service = shop_pb2.DESCRIPTOR.services_by_name["Shop"].full_name
server = grpc.server(ThreadPoolExecutor(32), [grpc.method_handlers_generic_handler(service, methods)])
reflection.enable_server_reflection([service], server)
if sys.argv[1:]:
    certificate, key = (Path(path).read_bytes() for path in sys.argv[1:])
    port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(key, certificate)]))
else:
    port = server.add_insecure_port("127.0.0.1:0")
signal.signal(signal.SIGTERM, finish)
server.start()
print(port, flush=True)
while True:
    time.sleep(0.05)
