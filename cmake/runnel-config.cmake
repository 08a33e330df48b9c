# What find_package(runnel [COMPONENTS crypto host postgres]) loads.

include("${CMAKE_CURRENT_LIST_DIR}/runnel-toolchain.cmake")

include(CMakeFindDependencyMacro)
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_dependency(nlohmann_json 3.11)
endif()
find_dependency(Iconv)

include("${CMAKE_CURRENT_LIST_DIR}/runnel-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/runnel-components.cmake")
runnel_precompile_runner(runnel::runnel)

foreach(_runnel_component IN LISTS runnel_FIND_COMPONENTS)
  runnel_find_component(${_runnel_component} _runnel_missing)
  set(runnel_${_runnel_component}_FOUND TRUE)
  if(_runnel_missing)
    set(runnel_${_runnel_component}_FOUND FALSE)
    if(runnel_FIND_REQUIRED_${_runnel_component})
      list(JOIN _runnel_missing ", " _runnel_missing)
      string(APPEND runnel_NOT_FOUND_MESSAGE "runnel::${_runnel_component} needs ${_runnel_missing}. ")
      set(runnel_FOUND FALSE)
    endif()
  endif()
endforeach()
