"""Servers that send a response's body exactly as it is given."""

from tests.support.providers.server import event


def replaying(kind):
    """Give a kind of server that sends a reply's text, piece by piece, as the response's whole body."""

    class Replaying(kind):
        def body_frames(self, reply):
            return reply.pieces

        def end_frames(self, reply):
            return ()

    return Replaying


def chat_stream(*deltas, finish="stop"):
    """Write the body of a stream in OpenAI's chat format."""
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    frame = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    chunks = (event(frame | {"choices": [{"index": 0} | choice]}) for choice in choices)
    return "".join(chunks) + "data: [DONE]\n\n"
