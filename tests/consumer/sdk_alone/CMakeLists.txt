# A project that wants only the SDK. It must not cause a search for anything that the host needs.

cmake_minimum_required(VERSION 4.4)
project(sdk_alone LANGUAGES CXX)

if(EXISTS "${PROJECT_SOURCE_DIR}/runnel")
  add_subdirectory(runnel)
else()
  find_package(runnel REQUIRED)
endif()

add_library(components INTERFACE)
target_link_libraries(components INTERFACE runnel::runnel)
