"""Sizes that steer a search. They affect speed and memory, never the answer."""

import math

#: Rows in memory up to this many go to the compiled search, which runs on one thread.
IN_MEMORY_ROWS = 1 << 21
#: The same for a stump on a C-order matrix. Beyond it, each column would read the whole matrix.
INTERLEAVED_ROWS = 400_000
#: Up to this many rows, threads first narrow them, provided that at most this share is left.
NARROWED_ROWS, NARROWED_SHARE = 1 << 28, 1 / 25
#: The share of the rows on which narrowing is tried first.
PILOT_SHARE = 1 / 64
#: Chunks of a Dask source that shape the buckets.
PEEKED_CHUNKS = 8
#: For a guaranteed rate, a sample this small is sorted whole.
SORT_AT_ONCE = 1 << 14
#: Surviving rows this few are sorted without being counted again.
SORT_SURVIVORS = 20_000
#: Rows sorted at a time when pruning fails.
BATCH_ROWS = 1 << 21
#: Survivors are held in memory if they are at most one row in this many bytes of x.
BYTES_A_HELD_ROW = 200
MAX_BUCKETS = 1 << 16
#: Buckets of a later pass, whose cost grows with their logarithm.
FINER_BUCKETS = 1 << 11
#: With no more pending ranges than this, counting again always pays.
FEW_RANGES = 1 << 8
#: From this many rows, look for a window that reaches this share of them on each side of the cut.
WINDOW_FROM, WINDOW_REACH = 1 << 19, 1 / 64
COLUMNS_A_PASS = 32
TILE_ROWS = 1 << 15


def bucket_count(n: int) -> int:
    """A power of two near 4·√n, which keeps a bucket small beside the noise in the risk curve."""
    return min(1 << (3 * math.isqrt(n)).bit_length(), MAX_BUCKETS)


def narrowing_buckets(n: int) -> int:
    return max(bucket_count(n) // 2, 1 << 13)
