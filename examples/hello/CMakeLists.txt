cmake_minimum_required(VERSION 4.4)
project(hello LANGUAGES CXX)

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

find_package(Catch2 REQUIRED)
add_executable(hello-test hello_test.cpp)
target_link_libraries(hello-test PRIVATE runnel::runnel Catch2::Catch2WithMain)
enable_testing()
add_test(NAME hello COMMAND hello-test)
