# Compiles SOURCE with COMPILER and INCLUDE_DIRS. Passes if there is exactly one error, and it holds the text that
# follows `// error: ` on the file's first line.

cmake_minimum_required(VERSION 4.4)

file(READ "${SOURCE}" text)
if(NOT text MATCHES "^// error: (runnel: [^\n]+)")
  message(FATAL_ERROR "${SOURCE} must start with `// error: runnel: ` and the text to expect.")
endif()
set(expected "${CMAKE_MATCH_1}")

list(REMOVE_ITEM INCLUDE_DIRS "")
list(TRANSFORM INCLUDE_DIRS PREPEND -I)
set(ENV{LC_ALL} C)
execute_process(COMMAND "${COMPILER}" -std=c++23 -fsyntax-only ${INCLUDE_DIRS} "${SOURCE}" ERROR_VARIABLE output)

string(REGEX MATCHALL ": (fatal )?error: " errors "${output}")
list(LENGTH errors count)
string(REGEX MATCH ": error: [^\n]*" first "${output}")
string(FIND "${first}" "${expected}" position)
if(NOT count EQUAL 1 OR position EQUAL -1)
  message(NOTICE "${output}")
  message(FATAL_ERROR "Expected one error, which says \"${expected}\". The compiler gave ${count}, shown above.")
endif()
