# CONFIG_BUDGET gives a component its models' code, and puts the gate between the link and every image.
#
# BUDGET_EXECUTABLE names the command, where it is not on PATH. BUDGET_OPTIONS lists more flags for the gate.

# ESP-IDF reads this file for the boot loader and the TEE as well.
if(NOT CONFIG_BUDGET OR BOOTLOADER_BUILD OR ESP_TEE_BUILD OR NON_OS_BUILD)
  return()
endif()
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/../../../cmake/Budget.cmake")

function(_budget_esp_idf)
  # Only the folder that called project() has the CONFIG_ variables, and that may not be this one.
  idf_build_get_property(settings SDKCONFIG_CMAKE)
  if(settings)
    include("${settings}")
  endif()
  idf_build_get_property(program EXECUTABLE)
  if(NOT program)
    idf_build_get_property(program PROJECT_NAME)  # in the second build system
  endif()
  idf_build_get_property(project PROJECT_DIR)

  _budget_read_kconfig("${project}")
  if(EXISTS "${config}")
    _budget_esp_idf_add_flags()
    if(CONFIG_BUDGET_GENERATE)
      _budget_esp_idf_sources()
    endif()
    budget_check(${program} CONFIG "${config}" REPORT "${CMAKE_BINARY_DIR}/budget/report.json"
                 OPTIONS ${flags} ${BUDGET_OPTIONS})
    if(TARGET partition_table_bin)
      add_dependencies(${program}_budget partition_table_bin)  # for the size of the app's partition
    endif()
  elseif(config STREQUAL "")
    _budget_esp_idf_fail("CONFIG_BUDGET is on, and ${project} has no budget.yaml. Run 'budget init' there.")
  else()
    _budget_esp_idf_fail("CONFIG_BUDGET_SETTINGS names ${config}, which does not exist.")
  endif()
  _budget_esp_idf_guard(${program})
endfunction()

# Add to `flags` what Kconfig says and `budget` cannot read. It reads only the sdkconfig beside budget.yaml.
function(_budget_esp_idf_add_flags)
  idf_build_get_property(sdkconfig SDKCONFIG)
  cmake_path(REPLACE_FILENAME config sdkconfig OUTPUT_VARIABLE usual)
  get_filename_component(sdkconfig "${sdkconfig}" REALPATH)
  get_filename_component(usual "${usual}" REALPATH)
  if(NOT sdkconfig STREQUAL usual)
    file(STRINGS "${config}" own_board REGEX "^([^#]*[{,] *)?[\"']?board[\"']? *:")
    if(NOT own_board)
      list(APPEND flags "--board=${CONFIG_IDF_TARGET}")
    endif()
    if(CONFIG_NN_ANSI_C)
      list(APPEND flags --esp-nn=ansi)
    endif()
  endif()
  set(flags "${flags}" PARENT_SCOPE)
endfunction()

function(_budget_esp_idf_sources)
  set(library "idf::${CONFIG_BUDGET_COMPONENT}")
  set(type "")
  if(TARGET "${library}")
    idf_component_get_property(library "${CONFIG_BUDGET_COMPONENT}" COMPONENT_LIB)
    get_target_property(type ${library} TYPE)
  endif()
  if(NOT type STREQUAL "STATIC_LIBRARY")
    _budget_esp_idf_fail(
      "CONFIG_BUDGET_COMPONENT is '${CONFIG_BUDGET_COMPONENT}', but no component of that name has sources.")
    return()
  endif()
  set(_budget_on_error _budget_esp_idf_fail)
  budget_sources(${library} CONFIG "${config}" OUT "${CMAKE_BINARY_DIR}/budget/generated" OPTIONS ${flags})
  if(TARGET budget_error)
    add_dependencies(${library} budget_error)
  endif()
endfunction()

# Fail the build, and not the configuration: menuconfig needs that, and may be the way to mend the fault.
function(_budget_esp_idf_fail text)
  string(REGEX REPLACE "[\r\n;]+" " " text "${text}")
  message(WARNING " ${text}")
  if(NOT TARGET budget_error)
    fail_at_build_time(budget_error "${text}")
  endif()
endfunction()

# Make every target that writes, packs or flashes an image of the program wait for the gate.
function(_budget_esp_idf_guard program)
  set(gate budget_error)
  if(NOT TARGET ${gate})
    set(gate ${program}_budget)
  elseif(TARGET ${program})
    add_dependencies(${program} ${gate})
  endif()
  # The names of 5, of 6, and of the second build system.
  set(writers gen_project_binary gen_signed_project_binary
              gen_${CMAKE_PROJECT_NAME}_binary gen_signed_${CMAKE_PROJECT_NAME}_binary
              ${program}_binary ${program}_binary_unsigned ${program}_binary_signed)
  foreach(writer IN LISTS writers)
    if(TARGET ${writer})
      add_dependencies(${writer} ${gate})
      # In the second build system, other targets ask for the file itself.
      get_target_property(image ${writer} BINARY_PATH)
      if(image)
        add_custom_command(OUTPUT "${image}" APPEND DEPENDS ${gate})
      endif()
    endif()
  endforeach()
  # The other users of an image wait for its writer. These take whichever an earlier build has left.
  foreach(user uf2 uf2-app dfu-flash)
    if(TARGET ${user} AND TARGET app)
      add_dependencies(${user} app)
    endif()
  endforeach()
  if(TARGET dfu-flash AND TARGET dfu)
    add_dependencies(dfu-flash dfu)
  endif()
endfunction()

# This file is read before the program and the components have their targets.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _budget_esp_idf)
