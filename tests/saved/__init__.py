"""What releases have saved. Every file in samples/ must open in every later version.

`python -m tests.saved` stores each entry of the catalogue that has no file yet. It never rewrites
one, and neither may you.
"""

from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
