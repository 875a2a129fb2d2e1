# Part of Budget.cmake: no report that passed outlives a build that fails.
#
# Every build removes the reports before it compiles anything. The gate writes a spare copy of each, and a
# build that gets to its end puts them back from those, whether or not the gate had to run.

# Set the gate's flags for the spare copies, the commands that remove the reports, and those to restore them.
function(_budget_reports report flags state flags_variable forget_variable restore_variable)
  # These run in every build, and CMake takes ten times as long to start as the system's own commands.
  set(remove "${CMAKE_COMMAND}" -E rm -f)
  set(copy "${CMAKE_COMMAND}" -E copy)
  if(CMAKE_HOST_UNIX)
    set(remove rm -f)
    set(copy cp -p)
  endif()
  set(files "")
  set(spares "")
  set(restore "")
  string(REPLACE ";--format;" ";--format=" flags ";--format;json=${report};${flags}")
  foreach(flag IN LISTS flags)
    if(NOT flag MATCHES "^--format=([A-Za-z]+)=([^-~].*)$")
      continue()
    endif()
    set(format "${CMAKE_MATCH_1}")
    cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 NORMALIZE OUTPUT_VARIABLE file)
    # A file elsewhere may be a device, or a log that others write to.
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${file}" is_in_build)
    if(is_in_build OR file STREQUAL report)
      list(LENGTH files number)
      cmake_path(GET file FILENAME name)
      set(spare "${state}/${number}/${name}")
      list(APPEND files "${file}")
      list(APPEND spares --format "${format}=${spare}")
      list(APPEND restore COMMAND ${copy} "${spare}" "${file}")
    endif()
  endforeach()
  set(known ${_BUDGET_REPORTS} ${files})
  set(_BUDGET_REPORTS "${known}" CACHE INTERNAL "The reports of budget_check")
  set(${flags_variable} ${spares} PARENT_SCOPE)
  set(${forget_variable} COMMAND ${remove} ${files} PARENT_SCOPE)
  set(${restore_variable} ${restore} PARENT_SCOPE)
endfunction()

# Remove a program's reports before any of its parts is generated or compiled.
function(_budget_forget_first target parts)
  get_target_property(report ${target} BUDGET_REPORT)
  foreach(part IN LISTS parts)
    add_dependencies(${part} ${target}_forget)
    if(TARGET ${part}_generate)
      add_dependencies(${part}_generate ${target}_forget)
      # A model that stops the build there leaves its failing report in the program's place.
      get_target_property(taken ${part} BUDGET_REPORT)
      if(NOT taken)
        set_property(TARGET ${part} PROPERTY BUDGET_REPORT "${report}")
      endif()
    endif()
  endforeach()
endfunction()
