"""Telling `dagtui GOAL` from `dagtui COMMAND`."""

import difflib

import click

from dagtui.errors import UsageError


class AppOrCommand(click.Group):
    """The first argument that is not an option names a command.

    If it names none, it is a goal, left in `args`.
    """

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = self._first_word(args)
        if at is None or ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        word, others = args[at], [*args[:at], *args[at + 1 :]]
        if word in self.commands:
            return super().parse_args(ctx, [word, *others])
        if word == "help":
            return self.parse_args(ctx, [*others, "--help"])
        if command := self._nearly(word):
            raise UsageError(f"There is no command {word!r}.", f"Did you mean `dagtui {command}`?")
        ctx.allow_interspersed_args = True
        return click.Command.parse_args(self, ctx, args)

    def _first_word(self, args: list[str]) -> int | None:
        commands = (self, *self.commands.values())
        known = [each for command in commands for each in command.params if isinstance(each, click.Option)]
        take_values = {name for option in known if not option.is_flag for name in option.opts}
        places = iter(range(len(args)))
        for at in places:
            if args[at] in take_values:
                next(places, None)
            elif args[at] == "-" or not args[at].startswith("-") or "--" in args[:at]:
                return at
        return None

    def _nearly(self, word: str) -> str | None:
        if len(word.split()) != 1:
            return None
        word = word.lower()
        scrambled = [name for name in self.commands if sorted(name) == sorted(word)]
        return next(iter(scrambled or difflib.get_close_matches(word, self.commands, 1, 0.78)), None)
