"""What a request cost, in USD."""

from dagtui.models.endpoint import Endpoint
from dagtui.models.transport.protocol import Cost, TokenUsage, Transport

_TOKENS_PRICED = 1e6  # A price in the settings is for this many.


def cost_of(tokens: TokenUsage, endpoint: Endpoint, transport: Transport) -> float | None:
    """Give the provider's own figure, or else one by the prices in the settings, or else by the list's."""
    if tokens.cost is not None:
        return tokens.cost
    prices = endpoint.deployment
    listed = Cost(0.0, 0.0) if endpoint.free else transport.list_price(endpoint, tokens)
    input_cost, output_cost = (listed.input, listed.output) if listed else (None, None)
    if prices.output_price is not None:
        output_cost = prices.output_price * tokens.output_tokens / _TOKENS_PRICED
    if prices.input_price is not None:
        input_cost = prices.input_price * tokens.input_tokens / _TOKENS_PRICED
        if prices.cached_input_price is not None:
            input_cost -= (
                (prices.input_price - prices.cached_input_price) * tokens.cached_tokens / _TOKENS_PRICED
            )
        elif listed and listed.input and (tokens.cached_tokens or tokens.cache_write_tokens):
            # The cache changes the user's price in the same proportion as it changes the listed one.
            uncached = transport.list_price(endpoint, TokenUsage(tokens.input_tokens, tokens.output_tokens))
            input_cost *= listed.input / uncached.input if uncached and uncached.input else 1
    return None if input_cost is None or output_cost is None else input_cost + output_cost
