# A CMake project that was there before budget. The marked lines are all that it gained.
# Run: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4f.cmake")
project(firmware C CXX)

set(kws "${CMAKE_CURRENT_SOURCE_DIR}/../kws")
add_executable(firmware "${kws}/startup.c" "${kws}/main.cc")
target_link_options(firmware PRIVATE "-T${kws}/stm32f411.ld" "-T${kws}/sections.ld")

find_program(BUDGET_EXECUTABLE budget REQUIRED NO_CMAKE_FIND_ROOT_PATH)  # budget
execute_process(COMMAND "${BUDGET_EXECUTABLE}" locate cmake OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF-8 COMMAND_ERROR_IS_FATAL ANY)  # budget
include("${module}")  # budget
budget_sources(firmware)  # budget
budget_check(firmware)  # budget
