# The Zephyr module: CONFIG_BUDGET=y gives the application its models' code, and the build its gate.
#
# BUDGET_EXECUTABLE names the command, where it is not on PATH. BUDGET_OPTIONS lists more flags for the gate.

if(NOT CONFIG_BUDGET)
  return()
endif()

# Under sysbuild, a variable from the command line reaches an image only in this way.
zephyr_get(BUDGET_EXECUTABLE SYSBUILD GLOBAL)
if(BUDGET_EXECUTABLE)
  set(BUDGET_EXECUTABLE "${BUDGET_EXECUTABLE}" CACHE FILEPATH "The budget command" FORCE)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Budget.cmake")

# Set `config`, `flags` and `is_host` for the functions below, and call those that the build needs.
function(_budget_zephyr)
  _budget_read_kconfig("${APPLICATION_SOURCE_DIR}")
  if(config STREQUAL "")
    message(FATAL_ERROR "CONFIG_BUDGET is on, and ${APPLICATION_SOURCE_DIR} has no budget.yaml. "
                        "Run 'budget init' there, or name a file with CONFIG_BUDGET_SETTINGS.")
  endif()
  list(PREPEND flags "--build=${APPLICATION_BINARY_DIR}")
  set(is_host FALSE)
  if(CONFIG_ARCH_POSIX OR CONFIG_X86 OR CONFIG_64BIT)
    set(is_host TRUE)
  endif()

  # Zephyr defines this for TFLM's own files only. Without it, a typed registration is the general one.
  if(CONFIG_TENSORFLOW_LITE_MICRO_CMSIS_NN_KERNELS)
    target_compile_definitions(app PRIVATE CMSIS_NN)
  endif()
  if(CONFIG_BUDGET_GENERATE)
    _budget_zephyr_sources()
  endif()
  if(is_host)
    message(STATUS "budget: this build is for a PC or a 64-bit core, so it is not checked")
  else()
    _budget_zephyr_gate(${logical_target_for_zephyr_elf})
  endif()
endfunction()

function(_budget_zephyr_sources)
  if(NOT CONFIG_CPP)
    message(FATAL_ERROR "CONFIG_BUDGET_GENERATE makes C++ code. Set CONFIG_CPP=y, or CONFIG_BUDGET_GENERATE=n.")
  endif()
  # TFLM's macros are read from this file, which CMake writes last. If it exists, the code depends on it.
  if(NOT EXISTS "${APPLICATION_BINARY_DIR}/compile_commands.json")
    file(TOUCH "${APPLICATION_BINARY_DIR}/compile_commands.json")
  endif()
  budget_sources(app CONFIG "${config}" OUT "${APPLICATION_BINARY_DIR}/budget/generated" OPTIONS ${flags})
  # CMake writes these two itself, so they must not make it configure again.
  get_directory_property(watched CMAKE_CONFIGURE_DEPENDS)
  list(FILTER watched EXCLUDE REGEX "/(compile_commands\\.json|zephyr_modules\\.txt)$")
  set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS ${watched})
  # A model that is baked or measured runs on the archives that the firmware links.
  get_target_property(reads_library app BUDGET_READS_LIBRARY)
  foreach(library modules__tflite-micro modules__cmsis-nn)
    if(reads_library AND TARGET ${library})
      add_dependencies(app_generate ${library})
    endif()
  endforeach()
  if(is_host)
    get_target_property(headers app SOURCES)
    list(FILTER headers INCLUDE REGEX "/budget/generated/[^/]+_arena\\.h$")
    list(TRANSFORM headers REPLACE "^.*/([^/]+)_arena\\.h$" "\\1_SKIP_TARGET_CHECK" OUTPUT_VARIABLE macros)
    list(TRANSFORM macros TOUPPER)
    target_compile_definitions(app PUBLIC ${macros})
  endif()
endfunction()

function(_budget_zephyr_gate target)
  zephyr_get(BUDGET_OPTIONS SYSBUILD LOCAL)
  set(report "${APPLICATION_BINARY_DIR}/budget/report.json")
  list(APPEND flags ${BUDGET_OPTIONS})
  budget_check(${target} CONFIG "${config}" MAP "${ZEPHYR_BINARY_DIR}/${KERNEL_MAP_NAME}" REPORT "${report}"
               OPTIONS ${flags})
  if(CONFIG_LTO)
    # Zephyr links more than once, and each link has to give the same addresses.
    _budget_kept(kept "${APPLICATION_SOURCE_DIR}" "--config=${config};${flags}")
    target_link_options(zephyr_interface INTERFACE ${kept})
  endif()
  # 'west flash' builds the default target first. An emulator's target asks only for the ELF.
  foreach(emulator IN LISTS SUPPORTED_EMU_PLATFORMS)
    foreach(step run_${emulator} debugserver_${emulator})
      if(TARGET ${step})
        add_dependencies(${step} ${target}_budget)
      endif()
    endforeach()
  endforeach()
endfunction()

# A module is read before the last link's target exists, and before the application's own lines.
cmake_language(DEFER DIRECTORY "${APPLICATION_SOURCE_DIR}" CALL _budget_zephyr)
