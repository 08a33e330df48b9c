include_directories(.)

add_executable(runnel-tour tour.cpp)
target_link_libraries(runnel-tour PRIVATE runnel::runnel)

if(RUNNEL_HOST_TARGET)
  add_executable(runnel-examples main.cpp)
  target_link_libraries(runnel-examples PRIVATE ${RUNNEL_HOST_TARGET})
else()
  # One from an earlier build would pass for a sign that the host is there.
  file(REMOVE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runnel-examples")
endif()
