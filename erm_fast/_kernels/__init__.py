"""The compiled loops, built from src_cython/. The façade checks input and words the errors."""

try:
    from erm_fast._kernels.common.columns import first_two, from_keys, to_keys
    from erm_fast._kernels.common.cpu import allow_avx2, took_portable_loop
    from erm_fast._kernels.common.losses import Formula, loss_of
    from erm_fast._kernels.counting.betting import log_wealth, spread_on_grid
    from erm_fast._kernels.counting.clusters import ClusteredRows
    from erm_fast._kernels.counting.flags import label_above
    from erm_fast._kernels.counting.mismatch import count_mismatches, counts_in_place
    from erm_fast._kernels.counting.suspects import find_suspects
    from erm_fast._kernels.hashing.groups import number_values, order_groups, put_in_order, recode
    from erm_fast._kernels.hashing.strings import (
        code_arrow_strings,
        code_fixed_strings,
        code_object_strings,
    )
    from erm_fast._kernels.hashing.table import HashTable, mix_column
    from erm_fast._kernels.search.in_memory import (
        FOUND,
        found_cut,
        search_column,
        search_columns,
        search_groups,
    )
    from erm_fast._kernels.search.level import Counts, Level, first_level, split_classes
    from erm_fast._kernels.search.search import Outcome, Search, set_level_sizes
    from erm_fast._kernels.sorted.bins import rising_bins
    from erm_fast._kernels.sorted.hazards import RiskSets
    from erm_fast._kernels.sorted.merges import merge_classes, merge_curve, running_totals
    from erm_fast._kernels.sorted.ranking import cuts_at
    from erm_fast._kernels.sorted.resampling import resampled_areas, resampled_cuts, shuffled_gaps
    from erm_fast._kernels.sorted.segments import pair_cuts
    from erm_fast._kernels.sorted.shuffles import SHUFFLE_BATCH, Shuffles
    from erm_fast._kernels.sorted.splits import SPLITS, SplitOutcome, SplitSearch, least_rows
    from erm_fast._kernels.sorted.ties import TieSearch, tied_blocks
    from erm_fast._kernels.sorted.walks import absorbed_mass, rejected_runs
    from erm_fast._kernels.tree.box import MAX_GAIN, best_strip
    from erm_fast._kernels.tree.orders import SortedTable
    from erm_fast._kernels.tree.roots import RootSweep, TreeTable
    from erm_fast._kernels.tree.search import TreeSearch
except ImportError as _error:
    raise ImportError(
        f"erm_fast's compiled kernels in {__path__[0]} are missing or out of date. In a clone, run "
        "'pip install .' to rebuild them, or start Python from another folder."
    ) from _error

__all__ = [
    "FOUND",
    "MAX_GAIN",
    "SHUFFLE_BATCH",
    "SPLITS",
    "ClusteredRows",
    "Counts",
    "Formula",
    "HashTable",
    "Level",
    "Outcome",
    "RiskSets",
    "RootSweep",
    "Search",
    "Shuffles",
    "SortedTable",
    "SplitOutcome",
    "SplitSearch",
    "TieSearch",
    "TreeSearch",
    "TreeTable",
    "absorbed_mass",
    "allow_avx2",
    "best_strip",
    "code_arrow_strings",
    "code_fixed_strings",
    "code_object_strings",
    "count_mismatches",
    "counts_in_place",
    "cuts_at",
    "find_suspects",
    "first_level",
    "first_two",
    "found_cut",
    "from_keys",
    "label_above",
    "least_rows",
    "log_wealth",
    "loss_of",
    "merge_classes",
    "merge_curve",
    "mix_column",
    "number_values",
    "order_groups",
    "pair_cuts",
    "put_in_order",
    "recode",
    "rejected_runs",
    "resampled_areas",
    "resampled_cuts",
    "rising_bins",
    "running_totals",
    "search_column",
    "search_columns",
    "search_groups",
    "set_level_sizes",
    "shuffled_gaps",
    "split_classes",
    "spread_on_grid",
    "tied_blocks",
    "to_keys",
    "took_portable_loop",
]
