"""The workload that --model, --input-tokens and their like describe."""

import html
import json
import os
from pathlib import Path

import pytest
from daemons import serve
from model_server import ModelServer, by_letters, by_words, json_reply, texts_of, unevenly
from programs import COWRK, execute, load, refusal
from scripted import Scripted, reply

CHAT = "/v1/chat/completions"
PATHS = [CHAT, "/v1/completions", "/v1/responses", "/v1/messages", "/api/chat", "/api/generate"]
SHORT = ["--llm", "--input-tokens=100", "--output-tokens=3"]


@pytest.mark.threaded
@pytest.mark.parametrize("path", PATHS)
def test_each_api_gets_its_body_and_the_counts_are_the_servers(path, executor):
    with ModelServer() as server:
        flags = ["--llm", "--input-tokens=300", "--output-tokens=7", "-c4", "-n12"]
        run = load(executor, *flags, server.url + path)
    assert run.is_clean(12) and run.load_warnings == [] and run["settings/model"] == "tiny"
    assert server.counts[-12:] == [(300, 0, 7)] * 12
    assert [run[f"llm/{kind}_tokens"] for kind in ("input", "cached", "output")] == [3600, 0, 84]
    assert {body["model"] for body in server.bodies} == {"tiny"}
    assert ("ignore_eos" in server.bodies[-1]) == path.startswith("/v1")
    assert bool(server.requests[-1].field("anthropic-version")) == (path == "/v1/messages")


@pytest.mark.parametrize("count", [by_words, by_letters, unevenly])
@pytest.mark.parametrize("length", [1000, 20000])
def test_prompts_are_within_five_percent_whatever_the_tokenizer(count, length):
    with ModelServer(count) as server:
        run = load(*SHORT, f"--input-tokens={length}", "--seed=1", "-c2", "-n30", server.url + CHAT)
    assert all(abs(given / length - 1) < 0.05 for given, _, _ in server.counts[-30:])
    assert run.load_warnings == []


def test_lengths_are_drawn_from_their_ranges_and_reported_beside_them():
    flags = ["--llm", "--input-tokens=100..200", "--output-tokens=2-5", "-c2", "-n200"]
    with ModelServer() as server:
        run = load(*flags, "--html=page", "--markdown=summary", server.url + CHAT)
    inputs, _, outputs = zip(*server.counts[-200:], strict=True)
    assert 100 <= min(inputs) < 120 < 180 < max(inputs) <= 200 and set(outputs) == {2, 3, 4, 5}
    assert (run["llm/input_length/min"], run["llm/input_length/max"]) == (min(inputs), max(inputs))
    Path("run.json").write_text(json.dumps(run.result))
    row = ["Input", "100..200", f"{sum(inputs) / 200:.1f}", str(min(inputs)), str(max(inputs))]
    for text in run.out, execute(COWRK, "report", "run.json").out:
        assert row in [line.split() for line in text.splitlines()]
    assert all("100..200" in Path(name).read_text() for name in ("page", "summary"))


@pytest.mark.threaded
def test_prompts_follow_the_seed_and_are_fresh_from_their_first_word():
    def prompts(*flags):
        with ModelServer() as server:
            load(*SHORT, "-n40", *flags, server.url + CHAT)
        return sorted(server.prompts)

    first = prompts("--seed=1", "-c1")
    assert first == prompts("--seed=1", "-t2", "-c4")
    assert not set(first) & set(prompts("--seed=2")) and not set(prompts()) & set(prompts())
    for many in (
        prompts("--seed=1", "--repeat=2", "--sweep=connections=1,2"),
        prompts("--seed=1", "--shard=1/2") + prompts("--seed=1", "--shard=2/2"),
    ):
        assert len({prompt.split()[0] for prompt in many}) == len(many)


@pytest.mark.parametrize("more", ["--turns=1", "--turns=2", "--shared-prefix=5000"])
def test_a_seed_that_was_used_before_is_pointed_out(more):
    with ModelServer() as server:
        flags = [*SHORT, "--input-tokens=999", "--seed=1", "-c1", "-n10", more]
        runs = [load(*flags, server.url + CHAT) for _ in range(2)]
    assert runs[0].load_warnings == [] and "the same --seed" in runs[1].load_warnings[0]


def test_a_shared_prefix_comes_on_top_and_is_the_same_in_every_shard():
    with ModelServer() as server:
        flags = [*SHORT, "--shared-prefix=160", "-c2", "-n10", "--check=llm.cached_tokens>0"]
        runs = [load(*flags, f"--shard={shard}/2", server.url + CHAT) for shard in (1, 2)]
    # The trial requests ask for one token.
    long = [texts_of(body)[0].split() for body in server.bodies if body["max_tokens"] == 3]
    assert {given for given, _, length in server.counts if length == 3} == {260}
    assert len(long) == 10 and len({tuple(words[:160]) for words in long}) == 1
    assert len({tuple(words[160:]) for words in long}) == 10
    assert [run["llm/cached_tokens"] for run in runs] == [4 * 160, 5 * 160]
    assert runs[1].load_warnings == [] and "160 + 100" in runs[1].out


@pytest.mark.parametrize("pace", [["-c1"], ["-t1", "-c50", "-R20"]])
@pytest.mark.parametrize("path", [CHAT, "/v1/responses", "/v1/messages", "/api/chat"])
def test_each_turn_carries_the_real_replies(path, pace):
    with ModelServer() as server:
        run = load(*SHORT, "--turns=3", "-n9", *pace, server.url + path)
    chats = [texts_of(body) for body in server.bodies[-9:]]
    earlier = [[*chat, said] for chat, said in zip(chats, server.replies[-9:], strict=True)]
    assert all(chat[:-1] in earlier for chat in chats if len(chat) > 1)
    assert max(map(len, chats)) == 5 and len({chat[-1] for chat in chats}) == 9
    assert {given for given, _, _ in server.counts[-9:]} == {100, 203, 306}
    assert run.is_clean(9) and not any("length" in warning for warning in run["warnings"])


def test_turns_of_plain_completions_go_on_from_the_text():
    with ModelServer() as server:
        load(*SHORT, "--turns=2", "-c1", "-n2", server.url + "/v1/completions")
    assert server.prompts[-1].startswith(server.prompts[-2] + server.replies[-2] + "\n\n")


def test_a_conversation_whose_turn_fails_starts_anew():
    with ModelServer() as server:
        # The sixth request is the run's second, after four to calibrate.
        server.script = lambda request: [reply(status=503)] if request.number == 6 else server.answer(request)
        load(*SHORT, "--model=m", "--input-tokens=60", "--turns=3", "-c1", "-n4", server.url + CHAT)
    sent = [len(json.loads(request.body)["messages"]) for request in server.requests]
    assert sent[-4:] == [1, 3, 1, 3]


def test_the_body_adds_members():
    added = '{"temperature": 0.50, "model": "mine", "ignore_eos": null, "stream_options": {"x": 1}}'
    with ModelServer() as server:
        load(*SHORT, "-n1", "-b", added, server.url + CHAT)
        load(*SHORT, "-n1", '-b{"options": {"num_ctx": 9}}', '--model=a"b', server.url + "/api/chat")
        run = load("--llm", "--model=m", "-n1", '-b{"max_tokens": 5, "stream": false}', server.url + CHAT)
    first = server.bodies[0]
    assert (first["model"], first["stream_options"]) == ("mine", {"include_usage": True, "x": 1})
    assert b"0.50" in server.requests[0].body and "ignore_eos" not in first
    assert any(
        body.get("options") == {"num_ctx": 9, "num_predict": 3} and body["model"] == 'a"b'
        for body in server.bodies
    )
    assert server.bodies[-1].keys() == {"model", "messages", "max_tokens", "stream"}
    assert (run["llm/input_tokens"], run["llm/output_tokens"]) == (1024, 5)


def test_members_that_a_hosted_api_refuses_are_left_out():
    refuses = {"ignore_eos": "Unknown parameter", "max_tokens": "Use 'max_completion_tokens' instead"}
    with ModelServer(refuses=refuses) as server:
        run = load(*SHORT, "-n4", server.url + CHAT)
    assert run.is_clean(4) and run["errors/status"] == 0 and server.bodies[-1]["max_completion_tokens"] == 3
    assert run["llm/output_length/max"] == 2 and run.load_warnings[0].startswith(
        "4 of the answers were shorter"
    )


def test_a_server_whose_streams_state_no_usage_is_calibrated_by_whole_answers():
    with ModelServer(by_letters) as server:
        server.states_usage = False
        run = load(
            *SHORT, "--input-tokens=500", "-n2", "--check=llm.input_tokens<1M", server.url + CHAT, code=3
        )
    assert abs(server.counts[-1][0] - 500) <= 2 and run["checks"][0]["verdict"] == "no_data"
    assert ["Input", "500", "-", "-", "-"] in [line.split() for line in run.out.splitlines()]


def test_a_server_that_counts_nothing_is_said_to():
    with serve("events", "--tokens=3", "--gap=1ms") as server:
        run = load(*SHORT, "--model=m", "-n2", server.url + CHAT)
    assert any("each word of the prompts" in warning for warning in run["warnings"])
    assert "input_length" not in run["llm"] and "off_length_prompts" not in run["llm"]


def test_prompts_that_the_server_cuts_are_noticed():
    with ModelServer(context=500) as server:
        assert "cuts prompts short" in refusal(*SHORT, "--input-tokens=1000", server.url + CHAT)
        run = load(*SHORT, "--input-tokens=300", "--turns=2", "-c1", "-n4", server.url + CHAT)
    assert "2 of the prompts were more than 5% off" in run.load_warnings[0]


def test_a_conversation_that_the_server_cuts_or_that_never_ends_is_noticed():
    with ModelServer(context=1000) as server:
        flags = ["--llm", "--input-tokens=200", "--output-tokens=300", "--turns=6", "-c1", "-n5"]
        run = load(*flags, server.url + CHAT)
    assert run["llm/off_length_prompts"] == 2 and run.load_warnings[0].startswith("no conversation reached")


@pytest.mark.parametrize("seed", range(5))
def test_short_prompts_are_right_on_average_though_some_words_are_split(seed):
    with ModelServer(lambda text: sum(1 + (word < "c") for word in text.split())) as server:
        run = load(*SHORT, "--input-tokens=64", f"--seed={seed}", "-c1", "-n60", server.url + CHAT)
    assert run["llm/input_length/mean"] == pytest.approx(64, rel=0.03)


def test_a_server_with_a_short_context_need_not_take_the_long_trial():
    with ModelServer() as server:
        server.script = lambda asked: [reply(status=400)] if len(asked.body) > 1000 else server.answer(asked)
        assert load(*SHORT, "-n2", server.url + CHAT)["llm/input_tokens"] == 200


def test_a_trial_asks_for_as_much_as_the_users_members_demand():
    with ModelServer() as server:
        server.script = lambda asked: (
            [reply(status=400)] if json.loads(asked.body)["max_tokens"] < 3 else server.answer(asked)
        )
        assert load(*SHORT, "--model=m", '-b{"min_tokens": 3}', "-n2", server.url + CHAT).is_clean(2)
    assert server.bodies[-1]["ignore_eos"]


def test_the_key_goes_with_the_trial_requests_and_into_no_message():
    key = "sk-Zq81mTw0aLp3"
    flags = [*SHORT, "-H", "Authorization: Bearer {{env:KEY}}"]
    with ModelServer() as server:
        run = load(*flags, "-n1", server.url + CHAT, env=os.environ | {"KEY": key})
    assert {request.field("authorization") for request in server.requests} == {f"Bearer {key}"}
    with Scripted([json_reply({"error": f"{key} is not known"}, 401)]) as strict:
        said = refusal(*flags, "--model=m", strict.url + CHAT, env=os.environ | {"KEY": key})
    assert "status 401" in said and "is not known" in said and key not in said + json.dumps(run.result)


def test_trial_requests_follow_redirects_and_are_in_no_figure():
    with ModelServer() as server:
        moved = [reply(b"", 307, f"Location: {CHAT}")]
        server.script = lambda request: moved if request.target.startswith("/old") else server.answer(request)
        flags = ["--model=m", "--follow-redirects", "--turns=2", "--expect-body= word", "--log-requests=log"]
        run = load(*SHORT, *flags, "-c1", "-n2", server.url + "/old/chat/completions")
    assert run["llm/input_tokens"] == 100 + 203 and len(Path("log").read_text().splitlines()) == 2


@pytest.mark.threaded
def test_the_default_run_keeps_up_its_load_until_answers_have_ended():
    with ModelServer(pause=lambda request: 11 if request.number > 3 else 0) as server:
        run = json.loads(execute(COWRK, *SHORT, "--model=m", "-c2", "--json=-", server.url + CHAT).out)
    assert (run["requests"]["responses"], run["requests"]["unfinished"]) == (2, 2) and run["duration_s"] >= 20
    assert run["settings"]["timeout"] == "1m" and run["errors"]["timeout"] == 0


def test_the_rate_goes_on_while_the_default_run_does():
    with ModelServer(pause=lambda request: 8 if request.number > 3 else 0) as server:
        run = load(*SHORT, "--model=m", "-c20", "-R1", server.url + CHAT)
    assert run["requests/sent"] >= 20


def test_a_rate_is_watched_while_the_default_run_goes_on():
    with ModelServer() as server:
        # The run's request has a token each 100 ms for 11 s, and then only comments.
        def script(request):
            steps = server.answer(request)
            return steps if request.number <= 3 else [steps[0], *[steps[2], 0.1] * 110, *[b":\n", 1] * 60]

        server.script = script
        run = load(*SHORT, "--model=m", "-c1", "--abort-if=events.per_second<1", server.url + CHAT, code=3)
    assert "events.per_second" in run["aborted_by/name"]


def test_a_users_speed_leaves_out_the_requests_that_were_turned_away():
    with ModelServer() as server:

        def script(request):
            is_shed = request.number > 3 and request.number % 2
            return [reply(status=429)] if is_shed else [0.1, *server.answer(request)]

        server.script = script
        flags = ["--model=m", '-b{"stream": false}', "-c1", "-n4", "--sweep=seed=1"]
        sweep = load(*SHORT, *flags, server.url + CHAT)
    row = sweep.out.partition("For each user")[2].splitlines()[1].split()
    assert 0 < float(row[2]) <= 30


def test_a_sweep_and_a_search_draw_what_a_user_gets_against_the_load():
    with ModelServer(gap=0.02) as server:
        sweep = load(*SHORT, "-n6", "--sweep=connections=1,3", "--html=sweep", server.url + CHAT)
        flags = ["-c1", "-R4", "-d500ms", "--find-rate", "--check=ttft.p99<1ms"]
        search = load(*SHORT, *flags, "--html=search", server.url + CHAT, code=None)
    Path("search.json").write_text(json.dumps(search.result))
    execute(COWRK, "report", "search.json", "--html=again", code=None)

    def points(page, title):
        text = html.unescape(Path(page).read_text()).partition(f"<figcaption>{title}")[2]
        return json.loads(text.partition('json">')[2].partition("</script>")[0])["lines"][0]["points"]

    drawn = points("sweep", "Tokens a second for each user")
    for run, (for_each, in_all, _, _, label) in zip(sweep["runs"], drawn, strict=True):
        assert for_each == pytest.approx(1e6 / run["tpot_us"]["mean"], rel=1e-3)
        assert (in_all, label) == (
            pytest.approx(run["llm"]["tokens_per_second"], rel=1e-3),
            run["variant"]["connections"],
        )
    for name in "ttft", "tpot":
        expected = [run[f"{name}_us"]["p50"] / 1000 for run in sweep["runs"]]
        assert [point[1] for point in points("sweep", f"{name} p50")] == pytest.approx(expected)
        assert points("search", f"{name} by rate") == points("again", f"{name} by rate") != []
    assert points("search", "Tokens a second for each user") and "For each user" in sweep.out
    assert "For each user" in search.out


@pytest.mark.parametrize(
    ("flags", "path", "words"),
    [
        (["--input-tokens=100"], CHAT, "--input-tokens needs --llm"),
        (["--llm", "--model=m"], "/v1", "must end in one of /chat/completions"),
        (["--llm", "--input-tokens=9..3"], CHAT, "like 1000, or 500..1500"),
        (["--llm", "--output-tokens=0"], CHAT, "--output-tokens"),
        (["--llm", "--turns=0"], CHAT, "--turns"),
        (["--llm", "--input-tokens=10..500"], CHAT, "25 tokens for a prompt of one word"),
        (["--llm", "--turns=2", "--data=rows"], CHAT, "--data"),
        (["--llm", "--turns=2", "-b[]"], CHAT, "a JSON object of members"),
        (["--llm", "--turns=2", '-b{"user": "{{uuid}}"}'], CHAT, "a placeholder would not be filled in"),
        (["--llm", "--model=m", '-b{"messages": []}'], CHAT, "cowrk writes 'messages' itself"),
        (["--llm", "--model=m", '-b{"model": "n"}'], CHAT, "both name the model"),
        (["--llm", "--output-tokens=5", '-b{"max_tokens": 5}'], CHAT, "--output-tokens sets that too"),
        (["--llm", "--input-tokens=10M", "--turns=9999", "-c1000"], CHAT, "memory"),
    ],
)
def test_refusals(flags, path, words):
    with ModelServer() as server:
        assert words in refusal(*flags, server.url + path)


@pytest.mark.parametrize(("models", "words"), [((), "lists no model"), (("a", "b"), "--model: 'a', 'b'")])
def test_the_model_must_be_plain_from_the_servers_list(models, words):
    with ModelServer(models=models) as server:
        assert words in refusal(*SHORT, server.url + CHAT)
    with Scripted([reply(status=404)]) as server:
        assert "give --model" in refusal(*SHORT, server.url + CHAT)
