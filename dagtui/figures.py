"""Times, counts and prices, written the same way on every screen and in every export."""


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def tokens(count: int) -> str:
    if count < 1000:
        return counted(count, "token")
    return f"{count / 1e3:.1f}k tokens" if count < 999_950 else f"{count / 1e6:.2f}M tokens"


def cost(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
