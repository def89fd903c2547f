"""A model server that speaks every API which cowrk writes for, counts tokens, and has a prefix cache."""

import json
import zlib

from scripted import HANG_UP, Scripted, reply

TEMPLATE_TOKENS = 20
MESSAGE_TOKENS = 4
LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def by_words(text):
    return len(text.split())


def by_letters(text):
    return len(text) // 4


def unevenly(text):
    return sum(1 + zlib.crc32(word.encode()) % 3 for word in text.split())


def json_reply(value, status=200):
    return reply(json.dumps(value).encode(), status, "Content-Type: application/json")


def completion_events(words, given, cached, *, is_chat):
    usage = {"prompt_tokens": given, "completion_tokens": len(words)}
    return [
        *({"choices": [{"delta": {"content": word}} if is_chat else {"text": word}]} for word in words),
        {"choices": [{"finish_reason": "length"}]},
        {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}},
    ]


def responses_events(words, given, cached):
    usage = {
        "input_tokens": given,
        "output_tokens": len(words),
        "input_tokens_details": {"cached_tokens": cached},
    }
    return [
        *({"type": "response.output_text.delta", "delta": word} for word in words),
        {"type": "response.completed", "response": {"status": "completed", "usage": usage}},
    ]


def messages_events(words, given, cached):
    usage = {"input_tokens": given - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {"usage": usage}},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": word}} for word in words),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "max_tokens"},
            "usage": {"output_tokens": len(words)},
        },
    ]


def ollama_lines(words, given, *, is_chat):
    return [
        *(
            {"done": False} | ({"message": {"content": word}} if is_chat else {"response": word})
            for word in words
        ),
        {"done": True, "done_reason": "length", "prompt_eval_count": given, "eval_count": len(words)},
    ]


class ModelServer(Scripted):
    """`refuses` maps a member to the complaint about it. `pause` gives the wait for a first token."""

    def __init__(self, count=by_words, models=("tiny",), refuses=None, gap=0, pause=None, context=10**9):
        super().__init__(self.answer)
        self.count, self.models, self.refuses = count, models, refuses or {}
        self.gap, self.pause, self.context = gap, pause or (lambda _: 0), context
        self.states_usage = True
        self.prefixes = set()
        self.bodies, self.counts, self.replies = [], [], []

    @property
    def prompts(self):
        """The last message of each request that was answered."""
        return [texts_of(body)[-1] for body in self.bodies]

    def answer(self, request):
        path = request.target.partition("?")[0]
        if path == "/v1/models":
            return [json_reply({"data": [{"id": name} for name in self.models]})]
        if path == "/api/tags":
            return [json_reply({"models": [{"name": name} for name in self.models]})]
        body = json.loads(request.body)
        for member, complaint in self.refuses.items():
            if member in body:
                return [json_reply({"error": {"message": complaint}}, 400)]
        return self.generate(request, path, body)

    def generate(self, request, path, body):
        texts = texts_of(body)
        given = min(TEMPLATE_TOKENS + sum(MESSAGE_TOKENS + self.count(text) for text in texts), self.context)
        seen = " ".join(texts).split()
        prefixes = {hash(tuple(seen[:size])) for size in range(16, len(seen) + 1, 16)}
        cached = min(16 * len(prefixes & self.prefixes), given)
        self.prefixes |= prefixes
        limits = [body[name] for name in LIMITS if name in body]
        length = limits[0] if limits else body.get("options", {}).get("num_predict", 3)
        if "ignore_eos" in self.refuses:
            length = min(length, 2)
        words = [f' "{request.number}é' if i == 0 else " word" for i in range(length)]
        self.bodies.append(body)
        self.counts.append((given, cached, length))
        self.replies.append("".join(words))

        if not body.get("stream", True):
            usage = {"prompt_tokens": given, "completion_tokens": length}
            choice = {"message": {"content": "".join(words)}, "finish_reason": "length"}
            return [json_reply({"choices": [choice], "usage": usage})]
        if path.startswith("/api/"):
            kind, form = "application/x-ndjson", b"%s\n"
            events = ollama_lines(words, given, is_chat=path == "/api/chat")
        else:
            kind, form = "text/event-stream", b"data: %s\n\n"
            events = {
                "/v1/chat/completions": completion_events(words, given, cached, is_chat=True),
                "/v1/completions": completion_events(words, given, cached, is_chat=False),
                "/v1/responses": responses_events(words, given, cached),
                "/v1/messages": messages_events(words, given, cached),
            }[path]
        if path.endswith("completions") and not (self.states_usage and "stream_options" in body):
            events.pop()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n".encode()
        steps = [step for event in events for step in (form % json.dumps(event).encode(), self.gap)]
        return [head, self.pause(request), *steps, HANG_UP]


def texts_of(body):
    messages = body.get("messages") or body.get("input")
    return [message["content"] for message in messages] if messages else [body["prompt"]]
