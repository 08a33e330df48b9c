# Fails for each test that docs/guarantees.md names, as `[path](../tests/path): Title`, and that file does not have.
# Run it with `cmake -P`.

cmake_minimum_required(VERSION 4.4)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../")

function(check_test path title)
  if(NOT EXISTS "${root}${path}")
    message(SEND_ERROR "docs/guarantees.md links ${path}, which does not exist.")
    return()
  endif()
  file(READ "${root}${path}" text)
  string(REGEX REPLACE "\"\n *\"" "" text "${text}") # A long title is split over lines.
  string(REGEX REPLACE "\nTEST_CASE(_METHOD)?\\([^\"]*\"" "\nTEST_CASE(\"" text "${text}")
  string(FIND "${text}" "\nTEST_CASE(\"${title}\"" position)
  if(position EQUAL -1)
    message(SEND_ERROR "docs/guarantees.md names the test \"${title}\", which is not in ${path}.")
  endif()
endfunction()

file(READ "${root}docs/guarantees.md" rest)
string(REPLACE "<br>" " |" rest "${rest}")
set(count 0)
while(rest MATCHES "\\]\\(\\.\\./(tests/[^)]*)\\):? *([^|\n]*)(.*)")
  set(rest "${CMAKE_MATCH_3}")
  string(STRIP "${CMAKE_MATCH_2}" title)
  check_test("${CMAKE_MATCH_1}" "${title}")
  math(EXPR count "${count} + 1")
endwhile()
if(count EQUAL 0)
  message(SEND_ERROR "docs/guarantees.md names no test in the form that this check reads.")
endif()
