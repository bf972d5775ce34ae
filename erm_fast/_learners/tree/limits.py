"""The tables that are too large for a tree, and the size at which the searches change places."""

#: Two classes and up to two levels: from this many values, bucket grids beat sorting the columns.
LARGE_VALUES = 150_000

MAX_DEPTH = 4
#: From depth 2, where every pair of columns is tried.
MAX_COLUMNS = 1000
MAX_ROWS = 2**31 - 2
#: For a table whose columns are sorted.
MAX_SORTED_ROWS = 2**24
#: With no time limit: the most rows × columns, and rows × columns², at each depth.
MAX_SIZES = {3: (1_000_000, 25_000_000), 4: (150_000, 2_500_000)}

_CHOOSE = (
    "choose columns first. If the labels guide that choice, make it on other rows, or the "
    "certificate will not hold."
)


def check_columns(width: int, depth: int) -> None:
    if depth >= 2 and width > MAX_COLUMNS:
        raise ValueError(
            f"A tree of depth {depth} is limited to {MAX_COLUMNS:,} columns, since it tries every "
            f"pair; X has {width:,}. Use depth=1, or {_CHOOSE}"
        )


def check_rows(n: int, most: int) -> None:
    if n > most:
        raise ValueError(f"This tree is limited to {most:,} rows; got {n:,}. Fit it on a sample.")


def check_size(n: int, width: int, incomplete: int, depth: int) -> None:
    """`incomplete` counts the columns with missing values, which are searched twice."""
    searched = width + incomplete
    for power, most in enumerate(MAX_SIZES.get(depth, ()), 1):
        if (size := n * searched**power) > most:
            twice = f", counting twice the {incomplete:,} with missing values" * bool(incomplete)
            raise ValueError(
                f"Without a time_limit, a tree of depth {depth} is limited to {most:,} for rows × "
                f"columns{'²' * (power - 1)}. X has {n:,} rows and {width:,} columns, which makes "
                f"{size:,}{twice}. Pass time_limit= for the best tree in so many seconds, lower "
                f"the depth, or {_CHOOSE}"
            )
