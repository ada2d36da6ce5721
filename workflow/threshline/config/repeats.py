"""How often cross-validation is repeated where the config does not say."""

MOST_REPEATS = 5
_REPEATED_LINES = 3_000


def default_repeats(lines: int) -> int:
    """Fewer for more lines, whose one partition into folds already tells the models apart."""
    return min(max(round(_REPEATED_LINES / max(lines, 1)), 1), MOST_REPEATS)
