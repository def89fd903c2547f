"""A WebSocket server on python3-websockets. It prints its port, and its counts when it is ended.

It echoes, except on these paths:
  /forbidden  refuses the upgrade      /close/CODE  closes at the first message
  /silent     never answers            /push/N      answers with N messages, and closes
  /twice      echoes twice             /fragments   echoes in two frames
  /ping       also pings every 20 ms   /tick        also sends a message every 20 ms
  /greet      greets after 20 ms, and takes 200 ms to say "reply"
  /swap       sends a notice, and echoes each second message before the first
"""

import asyncio
import contextlib
import http
import json
import os
import signal
import ssl
import sys

import websockets

counts = dict(openings=[], text=0, binary=0, bytes=0, pongs=0, pushed=0, closes=[], samples=[])


async def beat(socket, action):
    with contextlib.suppress(websockets.ConnectionClosed):
        while True:
            await asyncio.sleep(0.02)
            if action == "tick":
                await socket.send("tick")
            else:
                await (await socket.ping())
                counts["pongs"] += 1


def later(seconds, socket, message):
    asyncio.get_running_loop().call_later(seconds, websockets.broadcast, [socket], message)


async def answer(socket, action, argument, message):
    is_text = isinstance(message, str)
    counts["text" if is_text else "binary"] += 1
    counts["bytes"] += len(message.encode() if is_text else message)
    if is_text and len(counts["samples"]) < 100:
        counts["samples"].append(message)
    if action == "close":
        await socket.close(int(argument))
    elif action == "push":
        for i in range(int(argument)):
            counts["pushed"] += 1
            await socket.send(json.dumps({"i": i, "ok": True}))
        await socket.close()
    elif action == "greet":
        later(0.2, socket, "reply")
    elif action == "swap":
        await socket.send('{"notice": true}')
        later(0.2 * (counts["text"] % 2), socket, message)
    elif action == "fragments":
        await socket.send([message[:3], message[3:]])
    elif action != "silent":
        for _ in range(2 if action == "twice" else 1):
            await socket.send(message)


async def serve(socket):
    action, _, argument = socket.path[1:].partition("/")
    headers = {name.lower(): value for name, value in socket.request_headers.raw_items()}
    counts["openings"].append({"path": socket.path, "headers": headers, "deflate": bool(socket.extensions)})
    if action == "greet":
        later(0.02, socket, "welcome")
    beating = asyncio.create_task(beat(socket, action)) if action in ("ping", "tick") else None
    with contextlib.suppress(websockets.ConnectionClosed):
        async for message in socket:
            await answer(socket, action, argument, message)
    counts["closes"].append(socket.close_code)
    if beating:
        beating.cancel()


async def admit(path, _headers):
    return (http.HTTPStatus.FORBIDDEN, [], b"no") if path == "/forbidden" else None


def finish():
    print(json.dumps(counts), flush=True)
    os._exit(0)


async def main():
    tls = None
    if sys.argv[1:]:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*sys.argv[1:])
    server = await websockets.serve(
        serve, "127.0.0.1", 0, ssl=tls, subprotocols=["chat"], process_request=admit, max_size=None
    )
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, finish)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.wait_closed()


asyncio.run(main())
