from erm_fast._utils.types import Array

def cuts_at(
    negatives: Array, positives: Array, descending: bool, ranks: Array
) -> tuple[Array, Array]: ...
