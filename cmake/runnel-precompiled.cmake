# With RUNNEL_PRECOMPILED, the engine and the host are compiled once, rather than in each file that uses them.
# That happens in the project that uses Runnel, so they get its compiler, its flags and its nlohmann/json.
# The source tree and the installed package share this file.

include_guard(GLOBAL)
cmake_policy(VERSION 4.4)

# Has the interface library `target` bring the static library runnel-<name>, which holds the DEFINITIONS (.inl files
# below include/runnel) and needs the LINKS. Without RUNNEL_PRECOMPILED, it does nothing.
function(runnel_precompile target name)
  if(NOT RUNNEL_PRECOMPILED)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "DEFINITIONS;LINKS")
  set(library runnel-${name})
  if(NOT TARGET ${library})
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${library}.cpp")
    list(TRANSFORM arg_DEFINITIONS REPLACE ".+" "#include <runnel/\\0>\n")
    string(CONCAT includes "#include <runnel/core/toolchain.hpp>\n" ${arg_DEFINITIONS})
    file(CONFIGURE OUTPUT "${source}" CONTENT "${includes}")
    add_library(${library} STATIC EXCLUDE_FROM_ALL "${source}")
    target_link_libraries(${library} PRIVATE $<COMPILE_ONLY:${target}> ${arg_LINKS})
    set_target_properties(${library} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  endif()
  # An installed package leaves the choice to the project that finds it.
  target_link_libraries(${target} INTERFACE $<BUILD_LOCAL_INTERFACE:${library}>)
  target_compile_definitions(${target} INTERFACE $<BUILD_LOCAL_INTERFACE:RUNNEL_PRECOMPILED=1>)
endfunction()

# The same for runnel::runnel, which has another name in the source tree.
function(runnel_precompile_runner target)
  runnel_precompile(${target} runner DEFINITIONS testing/sandbox.inl LINKS Iconv::Iconv)
endfunction()
