- id: budget-generate-check
  name: generated TFLM code is current
  description: Fails if the files that 'budget generate' writes are stale. Give their folder as args, [--out, DIR].
  entry: budget generate --check
  language: python
  # The model may have any name, as a C array has, and budget.yaml lists it.
  always_run: true
  pass_filenames: false
