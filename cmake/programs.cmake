# What Runnel's own tests, examples and benchmarks are built with. Users of the library never load this file.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${RUNNEL_WERROR}>:-Werror>)
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>) # Catch2's macros use __COUNTER__.

# A component that is missing leaves out the programs that need it. With RUNNEL_REQUIRE_ALL=1, it is an error.
foreach(component IN ITEMS crypto host postgres)
  if(component STREQUAL "postgres" AND NOT TARGET runnel::host)
    break()
  endif()
  runnel_find_component(${component} missing)
  list(JOIN missing ", " missing)
  if(missing AND "$ENV{RUNNEL_REQUIRE_ALL}")
    message(FATAL_ERROR "runnel::${component} needs ${missing}.")
  elseif(missing)
    message(NOTICE "Runnel: leaving out runnel::${component} and what uses it. It needs ${missing}.")
  endif()
endforeach()

# The fullest host that can be built here, or nothing.
set(RUNNEL_HOST_TARGET "")
if(TARGET runnel::postgres)
  set(RUNNEL_HOST_TARGET runnel::postgres)
elseif(TARGET runnel::host)
  set(RUNNEL_HOST_TARGET runnel::host)
endif()

# Compiles the sources that follow as `count` files, since each compilation pays for the headers again.
# The target's other sources are compiled apart.
function(runnel_unity_sources target count)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  set(batch 0)
  foreach(source IN LISTS ARGN)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${batch})
    math(EXPR batch "(${batch} + 1) % ${count}")
  endforeach()
endfunction()
