import json
import pickle
from pathlib import Path

from erm_fast._record import FORMAT

from . import results

stem = Path(__file__).parent / f"format_{FORMAT}"
with stem.with_suffix(".json").open("x") as text, stem.with_suffix(".pickle").open("xb") as binary:
    lines = (f"{json.dumps(name)}: {json.dumps(r.to_dict())}" for name, r in results().items())
    text.write("{\n" + ",\n".join(lines) + "\n}\n")
    pickle.dump(results(), binary, protocol=4)
