name: budget
build:
  cmake: .
  kconfig: Kconfig
