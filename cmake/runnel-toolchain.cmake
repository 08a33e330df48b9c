# Refuses a toolchain that is too old, before it can fail in some less clear way.

if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "Runnel needs CMake 4.4 or newer, and this is ${CMAKE_VERSION}.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Runnel needs GCC 16 or newer, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Name a newer one in CXX, and configure a new build folder.")
endif()
