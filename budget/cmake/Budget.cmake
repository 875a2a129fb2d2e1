# The generated code and the budget gate, for a CMake project. `budget locate cmake` prints this file's path.
#
#   budget_sources(<target> [CONFIG <file>] [OUT <folder>] [OPTIONS <flag>...])
#   budget_check(<target> [CONFIG <file>] [MAP <file>] [REPORT <file>] [OPTIONS <flag>...])
#
# BUDGET_EXECUTABLE names the command, where it is not on PATH.

include_guard(GLOBAL)

# The build brings these back. A project that no longer configures must not keep a report that passed.
if(_BUDGET_REPORTS)
  file(REMOVE ${_BUDGET_REPORTS})
endif()
unset(_BUDGET_REPORTS CACHE)

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "budget needs CMake 3.20 or later, and this is ${CMAKE_VERSION}.")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

if(IS_ABSOLUTE "${BUDGET_EXECUTABLE}" AND NOT EXISTS "${BUDGET_EXECUTABLE}")
  message(FATAL_ERROR "The command 'budget' is not at ${BUDGET_EXECUTABLE}. Install tflm-budget there, or "
                      "configure with -UBUDGET_EXECUTABLE to look for it again.")
endif()
# First in the Python environment that holds this file: an SDK's or an IDE's PATH may not have that.
set(_budget_hints "")
if(CMAKE_CURRENT_LIST_DIR MATCHES "^(.*)/[Ll]ib(64)?/(python[^/]*/)?(site|dist)-packages/budget/cmake$")
  set(_budget_hints "${CMAKE_MATCH_1}/bin" "${CMAKE_MATCH_1}/Scripts")
endif()
find_program(BUDGET_EXECUTABLE budget HINTS ${_budget_hints} DOC "The budget command" NO_CMAKE_FIND_ROOT_PATH)
if(NOT BUDGET_EXECUTABLE)
  message(FATAL_ERROR "The command 'budget' was not found. Install tflm-budget and put it on PATH, or "
                      "configure with -DBUDGET_EXECUTABLE=<file>.")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/BudgetLink.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/BudgetReports.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/BudgetSources.cmake")

# Generate the code of every model, and compile <target> with it.
function(budget_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;OUT" "OPTIONS")
  _budget_begin(budget_sources)
  _budget_output(out "${arg_OUT}" "${target}_generated")
  _budget_generate(${target} "${out}" "${flags}" stamp)
  add_custom_target(${target}_generate DEPENDS "${stamp}")
  add_dependencies(${target} ${target}_generate)
endfunction()

# Add <target>_budget to the default build. Only a pass writes its stamp, so a failure stays until its cause
# is gone. After a pass, the gate runs again once a file that it read has changed.
function(budget_check target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;MAP;REPORT" "OPTIONS")
  _budget_begin(budget_check)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "budget_check: '${target}' is not an executable. Name the target that is linked.")
  endif()
  _budget_output(report "${arg_REPORT}" "${target}.report.json")
  set_property(TARGET ${target} PROPERTY BUDGET_REPORT "${report}")
  set_property(TARGET ${target} PROPERTY BUDGET_FLAGS "${flags}")
  set_property(TARGET ${target} PROPERTY BUDGET_FOLDER "${CMAKE_CURRENT_SOURCE_DIR}")
  if(arg_MAP)
    _budget_output(map "${arg_MAP}" "")
    set_property(TARGET ${target} PROPERTY BUDGET_MAP "${map}")
  endif()

  set(state "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}_budget.dir")
  if(configurations)
    string(APPEND state "/$<CONFIG>")
  endif()
  set(stamp "${state}/passed.for-cmake")
  _budget_reports("${report}" "${flags}" "${state}" keep_flags forget restore)
  _budget_renew_dependencies(${target}_budget renew)
  set(map "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},BUDGET_MAP>>")
  add_custom_command(OUTPUT "${stamp}" ${renew}
    COMMAND "${BUDGET_EXECUTABLE}" check "${map}"
            --elf "$<TARGET_FILE:${target}>" --format "json=${report}" --brief --stamp "${stamp}"
            "--build-type=$<CONFIG>" ${flags} ${keep_flags}
    DEPENDS ${target} DEPFILE "${stamp}.d" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Checking ${target} against the budget" VERBATIM)
  add_custom_target(${target}_forget ${forget} VERBATIM)
  add_custom_target(${target}_budget ALL ${restore} DEPENDS "${stamp}" BYPRODUCTS "${report}" VERBATIM)
  add_dependencies(${target}_budget ${target})
  _budget_at_end(_budget_settle ${target})
endfunction()

# Call a function once every CMakeLists.txt has been read. An SDK may add libraries or flags until then.
function(_budget_at_end name target)
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL ${name} [[${target}]])")
endfunction()

function(_budget_settle target)
  _budget_link_flags(${target} flags parts)
  _budget_forget_first(${target} "${parts}")
  get_target_property(map ${target} BUDGET_MAP)
  if(NOT map)
    _budget_settle_map(${target} "${flags}")
  endif()
  _budget_keep_for_run(${target})
endfunction()

# Check the arguments that the two functions share, and set `flags` and `configurations`.
function(_budget_begin caller)
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES OPTIONS)  # which may be a list that is empty
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "${caller}: there is no target '${target}' yet. Call this after it is added.")
  elseif(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: cannot use '${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}'. "
                        "Each keyword takes a value, and flags go after OPTIONS.")
  endif()
  _budget_check_path("${CMAKE_CURRENT_SOURCE_DIR}")
  _budget_configurations(configurations)
  if(configurations AND CMAKE_VERSION VERSION_LESS 3.21)
    message(FATAL_ERROR "${caller}: with ${CMAKE_GENERATOR}, budget needs CMake 3.21 or later.")
  endif()
  set(config "")
  if(arg_CONFIG)
    cmake_path(ABSOLUTE_PATH arg_CONFIG NORMALIZE OUTPUT_VARIABLE config)
  elseif(NOT "--no-config" IN_LIST arg_OPTIONS)
    _budget_find_settings(config)
  endif()
  if(NOT config AND NOT arg_OPTIONS)
    message(FATAL_ERROR "${caller}: there is no budget.yaml. Run 'budget init', or name one with CONFIG.")
  endif()
  if(config)
    _budget_check_path("${config}")
    list(PREPEND arg_OPTIONS --config "${config}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${config}")
  endif()
  set(flags ${arg_OPTIONS} PARENT_SCOPE)
  set(configurations "${configurations}" PARENT_SCOPE)
endfunction()

# The budget.yaml that applies in this folder, or else the project's own. Empty if there is none.
function(_budget_find_settings variable)
  execute_process(COMMAND "${BUDGET_EXECUTABLE}" locate settings
                  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE status
                  OUTPUT_VARIABLE file OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE errors ENCODING UTF-8)
  if(NOT status MATCHES "^[02]$")
    message(FATAL_ERROR " ${errors} The command ${BUDGET_EXECUTABLE} does not run: ${status}")
  elseif(NOT file AND EXISTS "${CMAKE_SOURCE_DIR}/budget.yaml")
    set(file "${CMAKE_SOURCE_DIR}/budget.yaml")
  endif()
  set(${variable} "${file}" PARENT_SCOPE)
endfunction()

# Set `config` and `flags` from the Kconfig options that the SDKs share. `config` is the file that they name,
# from this folder, or else the nearest budget.yaml. It is empty if there is neither.
function(_budget_read_kconfig folder)
  set(config "${CONFIG_BUDGET_SETTINGS}")
  if(config STREQUAL "")
    _budget_find_settings(config)
  else()
    cmake_path(ABSOLUTE_PATH config BASE_DIRECTORY "${folder}" NORMALIZE)
  endif()
  set(config "${config}" PARENT_SCOPE)
  set(flags "" PARENT_SCOPE)
  if(NOT CONFIG_BUDGET_VARIANT STREQUAL "")
    set(flags "--variant=${CONFIG_BUDGET_VARIANT}" PARENT_SCOPE)
  endif()
endfunction()

# The configurations of a generator that has several. Empty for any other.
function(_budget_configurations variable)
  get_property(has_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(${variable} "" PARENT_SCOPE)
  if(has_several)
    set(${variable} "${CMAKE_CONFIGURATION_TYPES}" PARENT_SCOPE)
  endif()
endfunction()

function(_budget_output variable given default)
  if(given STREQUAL "")
    set(given "${default}")
  endif()
  cmake_path(ABSOLUTE_PATH given BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  _budget_check_path("${given}")
  if(default AND given MATCHES "#" AND CMAKE_VERSION VERSION_LESS 3.29)
    message(FATAL_ERROR " ${given}: this CMake cannot build with a '#' in a path. Rename it, or use 3.30.")
  endif()
  set(${variable} "${given}" PARENT_SCOPE)
endfunction()

# Refuse a path that would not stay one item of a list.
function(_budget_check_path path)
  set(items "${path};next")
  list(LENGTH items count)
  if(NOT count EQUAL 2)
    message(FATAL_ERROR " ${path}: CMake cannot use a path with ';' or an unpaired bracket. Rename it.")
  endif()
endfunction()

# The command that has a Makefile generator read a target's depfile afresh. By itself it adds each new one to
# the last, so that the list grows for ever, and a file that has gone makes the step run in every build.
function(_budget_renew_dependencies target variable)
  set(${variable} "" PARENT_SCOPE)
  if(CMAKE_GENERATOR MATCHES "Make")
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir")
    set(${variable} COMMAND "${CMAKE_COMMAND}" -E rm -f "${folder}/compiler_depend.internal" PARENT_SCOPE)
    # New settings start with no list. Under a path with %, a file that has gone would even stop Make.
    file(REMOVE "${folder}/compiler_depend.internal" "${folder}/compiler_depend.make"
                "${folder}/passed.for-cmake" "${folder}/passed.for-cmake.d")
  endif()
endfunction()

cmake_policy(POP)
