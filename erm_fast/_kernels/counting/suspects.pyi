from erm_fast._utils.types import Array

def find_suspects(
    predictions: Array, y: Array, first: int, as_numbers: bool, is_irregular: bool
) -> list[int]: ...
