cmake_minimum_required(VERSION 4.4)
project(hello LANGUAGES CXX)

# For quick rebuilds: Runnel's engine and host are compiled once, and its headers are parsed once.
option(RUNNEL_PRECOMPILED "Compile Runnel's engine and host once" ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Three ways to get Runnel. Keep the one that suits you.
if(EXISTS "${PROJECT_SOURCE_DIR}/runnel")
  add_subdirectory(runnel)
elseif(RUNNEL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(runnel GIT_REPOSITORY "${RUNNEL_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(runnel)
else()
  find_package(runnel 0.1 REQUIRED COMPONENTS host)
endif()

add_executable(hello main.cpp)
target_link_libraries(hello PRIVATE runnel::host)
target_precompile_headers(hello PRIVATE <runnel/host.hpp>)

find_package(Catch2 REQUIRED)
add_executable(hello-test hello_test.cpp)
target_link_libraries(hello-test PRIVATE runnel::runnel Catch2::Catch2WithMain)
target_precompile_headers(hello-test PRIVATE <runnel/runner.hpp>)
enable_testing()
add_test(NAME hello COMMAND hello-test)
