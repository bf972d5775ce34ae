"""What releases have saved. Every file in samples/ must open in every later version.

`python -m tests.saved` stores each entry of the catalogue that has no file yet, and what it then
held and predicted. It never rewrites a file or an answer, and neither may you.
"""

from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
ANSWERS = Path(__file__).parent / "answers.json"
