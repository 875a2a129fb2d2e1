"""The work of each command, from the settings to a `Report`.

Most modules are named after their command. Start with `check`, and then `assess`, which judges for all of
them. `build` is the gate inside a build. `outputs` and `depfile` say what the generated files depend on, and
`guard` protects the user's files.
"""
