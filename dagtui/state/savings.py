"""What the cache spared a run, as every front end says it."""

from dagtui import figures
from dagtui.events import Savings


def savings_in_words(saved: Savings) -> str:
    """Steps run side by side, so their time is a sum of work, and not how much sooner the run ended."""
    spared = [figures.tokens(saved.usage.tokens)] if saved.usage.tokens else []
    spared += [figures.cost(saved.usage.cost)] if saved.usage.cost else []
    work = f"{figures.duration(saved.seconds)} of work"
    amount = f"{', '.join(spared)} and {work}" if spared else work
    return f"{figures.counted(saved.steps, 'result')} came from the cache, which saved {amount}."
