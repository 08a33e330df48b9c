function(add_consumer_test name scenario)
  add_test(NAME "${name}" COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" ${scenario})
  set_tests_properties("${name}" PROPERTIES LABELS consumer TIMEOUT 1200
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};RUNNEL_HTTPLIB_DIR=${RUNNEL_HTTPLIB_DIR}")
endfunction()

add_consumer_test("A project that wants the SDK alone searches for none of the host's libraries" sdk_alone)
add_consumer_test("An older compiler, standard, CMake or Node.js gets one clear message" old_toolchain)
if(Catch2_VERSION VERSION_LESS 3) # Version 3 is a library that has to be linked.
  add_consumer_test("A source's test builds from headers alone, with no code for workflows or timers" headers_alone)
endif()

if(TARGET runnel::host)
  add_consumer_test("The starter project works with find_package on an unpacked archive" from_archive)
  add_consumer_test("The starter project works with FetchContent" from_git)
  add_consumer_test("The starter project works with add_subdirectory" from_subdirectory)
  add_consumer_test("A library that the host lacks is named with its package" missing_library)
  add_consumer_test("A cpp-httplib that is too old or not the pinned one is refused" unfit_httplib)
  add_consumer_test("The newest cpp-httplib that can be had is preferred" newest_httplib)

  # Never built: it shows the starter project to clang-tidy and to editors.
  add_library(hello OBJECT EXCLUDE_FROM_ALL)
  file(GLOB hello_sources "${PROJECT_SOURCE_DIR}/examples/hello/*.cpp")
  runnel_unity_sources(hello 1 ${hello_sources})
  target_link_libraries(hello PRIVATE runnel::host Catch2::Catch2)
endif()
