"""Text fields whose keys take effect in the order in which they arrived.

Textual inserts a letter in the field's own queue, but runs Backspace only after that key has bubbled up to
the app, so letters in the same burst overtake it. The app hands these fields every key itself.
"""


class OrderedInput:
    def type_text(self, text: str) -> None:
        """Put text in place of the selection, at once."""
        raise NotImplementedError
