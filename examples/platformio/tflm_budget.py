from budget.scons.platformio import add_budget  # budget

Import("env", "projenv")  # budget
add_budget(env, projenv)  # budget
