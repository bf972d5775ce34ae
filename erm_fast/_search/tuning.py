"""Sizes that steer a search. They affect speed and memory, never the answer.

Those that the kernels use are at the top of their files, in src_cython/search/.
"""

import math

#: Rows in memory up to this many are searched in one call, on one thread.
IN_MEMORY_ROWS = 1 << 21
#: The same for a stump on a C-order matrix. Beyond it, each column would read the whole matrix.
INTERLEAVED_ROWS = 400_000
#: The first level of a search in passes has this many times √n buckets.
BUCKETS_A_ROOT = 4
#: A later level has about this many, since a row's cost grows with their logarithm.
FINER_BUCKETS = 1 << 13
#: The survivors of arrays are gathered once that takes at most this share of x's bytes,
HELD_SHARE = 1 / 12
#: or once they are this few.
HELD_ROWS = 1 << 17
#: If they will not shrink, they are searched in batches of at most this share of the rows,
BATCH_SHARE = 1 / 8
#: and of at most this many bytes. On Dask that is the only limit on what is gathered.
BATCH_BYTES = 1 << 28
#: Chunks of a Dask source that shape the buckets.
PEEKED_CHUNKS = 8
#: A stump counts this many columns in a pass, which take turns on tiles of this many rows.
COLUMNS_A_PASS, TILE_ROWS = 32, 1 << 15


def bucket_count(n: int) -> int:
    """It keeps a bucket small beside the noise in the risk curve. A slot has 16 bits."""
    return min(max(BUCKETS_A_ROOT * math.isqrt(n), 2), (1 << 15) - 1)
