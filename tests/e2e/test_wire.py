"""What goes on the wire and what scripts see of it, in the less usual cases."""

import pytest
from programs import load, peak_kilobytes
from scripted import SILENCE, Scripted, reply


def test_a_switch_of_protocols_is_an_answer_and_ends_the_connection(executor):
    with Scripted([b"HTTP/1.1 101 Switching\r\nUpgrade: chat\r\n\r\n\x81\x02hi", SILENCE]) as server:
        run = load(executor, "-c1", "-n3", server.url)
    assert run.is_clean(3) and run["status"] == {"101": 3} and server.connections == 3


@pytest.mark.parametrize("pause", [0, 0.05])
def test_the_body_of_a_204_is_not_taken_for_a_response(pause):
    with Scripted([b"HTTP/1.1 204 None\r\nContent-Length: 4\r\n\r\n", pause, b"oops"]) as server:
        assert load("-c1", "-n3", server.url).is_clean(3)


@pytest.mark.parametrize("zone", ["%1", "%251"])
@pytest.mark.parametrize("scripted", [False, True])
def test_a_zone_stays_out_of_the_host_field(write, zone, scripted):
    flags = ["-s", write("empty.lua", "")] if scripted else []
    with Scripted(host="::1") as server:
        assert load("-c1", "-n1", *flags, f"http://[::1{zone}]:{server.port}/").is_clean(1)
    assert server.requests[0].field("host") == server.authority


@pytest.mark.parametrize("odd", [[], ['"Odd name": 1']])
def test_a_script_gets_every_field_in_order(write, odd):
    script = """
        local function show(fields)
          for _, field in ipairs(fields) do io.write(field[1], ": ", field[2], "|") end
          io.write("\\n")
        end
        function response(status, headers, body)
          response = function(status, headers, body, fields)
            show(fields)
            response = function(...) show((select(4, ...))) end
          end
        end"""
    fields = ["Set-Cookie: a=1", "Connection: keep-alive, x", *odd, "Set-Cookie: b=2"]
    with Scripted([reply(b"ok", 200, *fields)]) as server:
        run = load("-c1", "-n3", "-s", write("fields.lua", script), server.url)
    assert run.out.count("|".join([*fields, "Content-Length: 2", "\n"])) == 2


@pytest.mark.parametrize("request_function", ["", "function request() return wrk.format() end"])
def test_a_scripts_large_body_is_held_once(hello, write, request_function):
    script = write("large.lua", f'wrk.method, wrk.body = "PUT", ("x"):rep(2^20)\n{request_function}')
    flags = ["-t1", "-n128", "-s", script, hello]
    assert peak_kilobytes("-c8", "--pipeline=16", *flags) < peak_kilobytes("-c1", *flags) + 12_000


def test_large_requests_outlast_the_garbage_collector(write, executor):
    script = """
        local count = 0
        function request()
          count = count + 1
          collectgarbage()
          return wrk.format("PUT", "/" .. count % 10, nil, tostring(count % 10):rep(300000))
        end"""
    with Scripted() as server:
        run = load(
            executor, "-t1", "-c4", "--pipeline=3", "-n48", "-s", write("many.lua", script), server.url
        )
    assert run.is_clean(48)
    assert all(request.body == request.target[1:].encode() * 300000 for request in server.requests)
