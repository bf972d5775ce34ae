import json
import pickle

from . import ANSWERS, SAMPLES, catalogue
from .answers import answers_of

results, models = catalogue.results(), catalogue.estimators()
others = catalogue.values() | models | {"references": catalogue.references()}
files = {f"{name}.pickle": pickle.dumps(item, 4) for name, item in (results | others).items()}
files |= {f"{name}.json": f"{json.dumps(r.to_dict())}\n".encode() for name, r in results.items()}
for name, content in files.items():
    if not (SAMPLES / name).exists():
        (SAMPLES / name).write_bytes(content)
        print(name)

answers = json.loads(ANSWERS.read_text())
for name in [name for name in results | models if name not in answers]:
    answers[name] = answers_of(name, pickle.loads((SAMPLES / f"{name}.pickle").read_bytes()))
lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
