# The generated code and the budget gate, for a CMake project. `budget locate cmake` prints this file's path.
#
#   budget_sources(<target> [CONFIG <file>] [OUT <folder>] [OPTIONS <flag>...])
#   budget_check(<target> [CONFIG <file>] [MAP <file>] [REPORT <file>] [OPTIONS <flag>...])
#
# BUDGET_EXECUTABLE names the command, where it is not on PATH.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "budget needs CMake 3.20 or later, and this is ${CMAKE_VERSION}.")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

find_program(BUDGET_EXECUTABLE budget DOC "The budget command" NO_CMAKE_FIND_ROOT_PATH REQUIRED)

# Generate the code of every model, and compile <target> with it.
function(budget_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;OUT" "OPTIONS")
  _budget_begin(budget_sources)
  _budget_output(out "${arg_OUT}" "${target}_generated")
  set(depfile "${out}/budget.d")
  set(command "${BUDGET_EXECUTABLE}" generate --out "${out}" --depfile "${depfile}" ${flags})

  # Only a run tells which files there are. A broken limit, status 1, is left for the build to fail on.
  execute_process(COMMAND ${command} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  if(NOT status MATCHES "^[01]$" OR NOT EXISTS "${depfile}")
    message(FATAL_ERROR " ${errors} ${BUDGET_EXECUTABLE} ended with: ${status}")
  endif()
  _budget_read_depfile("${depfile}" "${out}" inputs generated)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${config})

  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(generated MATCHES "\\.cc(;|$)" AND NOT "CXX" IN_LIST languages)
    message(FATAL_ERROR "budget_sources: the model's array is C++. Add CXX to the languages of project().")
  endif()

  # As byproducts, files that did not change recompile nothing.
  add_custom_command(OUTPUT "${depfile}" BYPRODUCTS ${generated} COMMAND ${command} DEPENDS ${inputs}
                     WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                     COMMENT "Generating the models' code for ${target}" VERBATIM)
  add_custom_target(${target}_generate DEPENDS "${depfile}")
  add_dependencies(${target} ${target}_generate)
  target_sources(${target} PRIVATE ${generated})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${out}>")
  # With 'specialise: shapes'. The options change only together with a source, so the link is made again.
  list(FILTER generated INCLUDE REGEX "/budget_routines\\.rsp$")
  if(generated)
    target_link_options(${target} PUBLIC "$<BUILD_INTERFACE:@${generated}>")
  endif()
endfunction()

# Add <target>_budget to the default build. It runs every time, so a failure stays until its cause is gone.
function(budget_check target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG;MAP;REPORT" "OPTIONS")
  _budget_begin(budget_check)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "budget_check: '${target}' is not an executable. Name the target that is linked.")
  endif()
  _budget_output(report "${arg_REPORT}" "${target}.report.json")
  if(arg_MAP)
    _budget_output(map "${arg_MAP}" "")
    set_property(TARGET ${target} PROPERTY BUDGET_MAP "${map}")
  else()
    # Once every CMakeLists.txt has been read: an SDK may ask for its map after this call.
    cmake_language(EVAL CODE
      "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _budget_settle_map [[${target}]])")
  endif()
  add_custom_target(${target}_budget ALL
    COMMAND "${BUDGET_EXECUTABLE}" check "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},BUDGET_MAP>>"
            --elf "$<TARGET_FILE:${target}>" --format "json=${report}" ${flags}
    BYPRODUCTS "${report}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Checking ${target} against the budget" VERBATIM)
  add_dependencies(${target}_budget ${target})
endfunction()

# Check the arguments that the two functions share, and set `config` and `flags`.
function(_budget_begin caller)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "${caller}: there is no target '${target}' yet. Call this after it is added.")
  elseif(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: cannot use '${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}'. "
                        "Each keyword takes a value, and flags go after OPTIONS.")
  endif()
  set(config "")
  if(arg_CONFIG)
    cmake_path(ABSOLUTE_PATH arg_CONFIG NORMALIZE OUTPUT_VARIABLE config)
  elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/budget.yaml")
    set(config "${CMAKE_CURRENT_SOURCE_DIR}/budget.yaml")
  elseif(EXISTS "${CMAKE_SOURCE_DIR}/budget.yaml")
    set(config "${CMAKE_SOURCE_DIR}/budget.yaml")
  elseif(NOT arg_OPTIONS)
    message(FATAL_ERROR "${caller}: there is no budget.yaml. Run 'budget init', or name one with CONFIG.")
  endif()
  set(config "${config}" PARENT_SCOPE)
  if(config)
    list(PREPEND arg_OPTIONS --config "${config}")
  endif()
  set(flags ${arg_OPTIONS} PARENT_SCOPE)
endfunction()

function(_budget_output variable given default)
  if(given STREQUAL "")
    set(given "${default}")
  endif()
  cmake_path(ABSOLUTE_PATH given BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  set(${variable} "${given}" PARENT_SCOPE)
endfunction()

# Each file that the run read or wrote has a line of its own, which ends in a colon.
function(_budget_read_depfile depfile out inputs_variable generated_variable)
  file(STRINGS "${depfile}" lines REGEX ":$" ENCODING UTF-8)
  set(inputs "")
  set(generated "")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ":$" "" path "${line}")
    string(REGEX REPLACE "\\\\([ #:])" "\\1" path "${path}")
    string(REPLACE "$$" "$" path "${path}")
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    cmake_path(IS_PREFIX out "${path}" is_inside)
    set(banner "")
    if(is_inside)
      file(STRINGS "${path}" banner LIMIT_INPUT 100 REGEX "Generated by budget")
    endif()
    if(banner)
      list(APPEND generated "${path}")
    else()
      list(APPEND inputs "${path}")
    endif()
  endforeach()
  set(${inputs_variable} ${inputs} PARENT_SCOPE)
  set(${generated_variable} ${generated} PARENT_SCOPE)
endfunction()

# A linker writes one map, and an SDK's own tools read theirs. So ask for a map only if nothing else does.
function(_budget_settle_map target)
  get_target_property(folder ${target} BINARY_DIR)
  _budget_link_flags(${target} flags)
  set(map "")
  foreach(flag IN LISTS flags)
    string(REPLACE "\\\"" "\"" flag "${flag}")
    # In quotes; up to ".map", through any spaces and generator expressions; or else one word.
    foreach(pattern [["([^"]+)"]] [[([^"]+\.map)]] [[([^", ]+)]])
      if(flag MATCHES "-Map[=, ]${pattern}")
        set(map "${CMAKE_MATCH_1}")
        break()
      endif()
    endforeach()
  endforeach()
  if(map STREQUAL "")
    set(map "${folder}/${target}.map")
    get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
    if(has_configurations)
      set(map "${folder}/${target}.$<CONFIG>.map")
    endif()
    # Not LINKER:, which would split a path at its commas.
    target_link_options(${target} PRIVATE "SHELL:-Xlinker \"-Map=${map}\"")
  elseif(NOT IS_ABSOLUTE "${map}" AND NOT map MATCHES "^\\$<TARGET_FILE(_DIR)?:")
    if(CMAKE_GENERATOR MATCHES "Ninja")
      set(folder "${CMAKE_BINARY_DIR}")  # Ninja links there, and Make in the target's own folder
    endif()
    set(map "${folder}/${map}")
  endif()
  set_property(TARGET ${target} PROPERTY BUDGET_MAP "${map}")
endfunction()

# Every place that may hold a flag of the target's link, in the order of the command line.
function(_budget_link_flags target variable)
  get_target_property(source_folder ${target} SOURCE_DIR)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(flags "")
  foreach(name C_FLAGS CXX_FLAGS C_LINK_FLAGS CXX_LINK_FLAGS EXE_LINKER_FLAGS EXE_LINKER_FLAGS_${type})
    get_directory_property(value DIRECTORY "${source_folder}" DEFINITION CMAKE_${name})
    list(APPEND flags "${value}")
  endforeach()
  set(pending ${target})
  set(seen "")
  set(properties LINK_FLAGS LINK_FLAGS_${type} LINK_OPTIONS LINK_LIBRARIES)
  while(pending)
    list(POP_FRONT pending item)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(NOT TARGET "${item}")
      list(APPEND flags "${item}")
    elseif(NOT item IN_LIST seen)
      list(APPEND seen "${item}")
      foreach(property IN LISTS properties)
        get_property(values TARGET "${item}" PROPERTY ${property})
        list(APPEND pending ${values})
      endforeach()
      set(properties INTERFACE_LINK_OPTIONS INTERFACE_LINK_LIBRARIES)
    endif()
  endwhile()
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
