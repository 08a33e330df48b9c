# Each file holds one misuse, and starts with the text of the one error that it must give.

file(GLOB misuses CONFIGURE_DEPENDS *.cpp)
foreach(misuse IN LISTS misuses)
  cmake_path(GET misuse STEM name)
  string(REPLACE "_" " " name "One readable error for: ${name}")
  add_test(NAME "${name}" COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DINCLUDE_DIRS=$<TARGET_PROPERTY:runnel,INTERFACE_INCLUDE_DIRECTORIES>"
    "-DSOURCE=${misuse}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_one_error.cmake")
  set_tests_properties("${name}" PROPERTIES LABELS compile_fail TIMEOUT 180)
endforeach()
