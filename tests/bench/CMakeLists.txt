add_executable(runnel-bench main.cpp)
target_link_libraries(runnel-bench PRIVATE ${RUNNEL_HOST_TARGET})

# The compile-time benchmark compiles these itself. This only keeps them compiling, and linted.
add_library(runnel-bench-compile OBJECT compile/component.cpp compile/json_only.cpp)
target_link_libraries(runnel-bench-compile PRIVATE runnel::runnel)
target_include_directories(runnel-bench-compile PRIVATE "${PROJECT_SOURCE_DIR}/examples")
