# The tools come from the lint extra, so a commit is checked by the versions that .ci/run uses.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude --fix
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi]
      - id: cython-lint
        name: cython-lint
        entry: cython-lint
        language: system
        types: [cython]
      - id: clang-format
        name: clang-format
        entry: clang-format -i
        language: system
        files: \.h$
