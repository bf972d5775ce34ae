import json
import pickle

from . import SAMPLES, catalogue

results = catalogue.results()
others = catalogue.values() | catalogue.estimators() | {"references": catalogue.references()}
files = {f"{name}.pickle": pickle.dumps(item, 4) for name, item in (results | others).items()}
files |= {f"{name}.json": f"{json.dumps(r.to_dict())}\n".encode() for name, r in results.items()}
for name, content in files.items():
    if not (SAMPLES / name).exists():
        (SAMPLES / name).write_bytes(content)
        print(name)
