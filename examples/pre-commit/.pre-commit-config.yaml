# For a project that commits what `budget generate --out gen` writes. The marked lines are all that it takes.
repos:
  - repo: local  # budget
    hooks:  # budget
      - {id: budget, name: budget, language: system, pass_filenames: false, always_run: true,  # budget
         entry: budget generate --check --out gen}  # budget
