"""Deciding which of a request's images an endpoint is sent, and saying so in place of the others."""

from msgspec.structs import replace

from dagtui.messages import Image, Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.images import UnreadableImage, fit
from dagtui.models.protocol import Request, Watcher
from dagtui.threads import abandonable

_MOST_CACHED = 100
# A step sends its images again at every turn. They are keyed by hash, to keep no large original alive.
_fitted: dict[int, Image] = {}


async def with_sendable_images(request: Request, endpoint: Endpoint, watcher: Watcher) -> Request:
    """Give the request with each image scaled, or replaced by a sentence that says why it was left out."""
    if not any(message.images for message in request.messages):
        return request
    messages = [await _sendable(one, endpoint, watcher) if one.images else one for one in request.messages]
    return replace(request, messages=tuple(messages))


def leave_out_images(request: Request, endpoint: Endpoint) -> None:
    """Stop sending these images after a refusal. Later ones are tried, since these may have been at fault."""
    for message in request.messages:
        for image in message.images:
            endpoint.left_out_images.setdefault(_identity(message, image), "the model's server refused it")


async def _sendable(message: Message, endpoint: Endpoint, watcher: Watcher) -> Message:
    kept, notes = [], []
    for image in message.images:
        identity = _identity(message, image)
        if identity not in endpoint.left_out_images:
            try:
                if endpoint.sees_images:
                    kept.append(await _fit_once(image))
                    continue
                reason = "the model cannot see images"
            except UnreadableImage as error:
                reason = str(error)
            endpoint.left_out_images[identity] = reason
            watcher.image_left_out(f"An image was not sent to {endpoint.name}, because {reason}.")
        notes.append(f"[An image was left out here, because {endpoint.left_out_images[identity]}.]")
    others = (part for part in message.parts if not isinstance(part, Image))
    text = "\n".join(filter(None, [message.text, *notes]))
    return Message(message.role, (*others, *kept)).with_text(text)


async def _fit_once(image: Image) -> Image:
    key = hash(image)
    if (fitted := _fitted.pop(key, None)) is None:
        fitted = await abandonable(lambda: fit(image))
    _fitted[key] = fitted  # The last key is the one that was used most recently.
    if len(_fitted) > _MOST_CACHED:
        del _fitted[next(iter(_fitted))]
    return fitted


def _identity(message: Message, image: Image) -> int:
    """Tell one showing of an image from another, so that reading a file again gives it a new try."""
    return hash((message.answers and message.answers.id, image))
