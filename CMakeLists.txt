cmake_minimum_required(VERSION 3.25)
project(perfly VERSION 0.1.0 LANGUAGES CXX)

option(PERFLY_TESTS "Build the unit tests" ON)
set(PERFLY_SANITIZE "" CACHE STRING "Sanitizers to build with, as given to -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
if(PERFLY_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

# Each folder links only to those before it.
foreach(folder base tracepoint perfdata symbols unwind capture session profile sched syscalls annotate output tui cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()
if(EXISTS ${PROJECT_SOURCE_DIR}/python/CMakeLists.txt)
  add_subdirectory(python bindings)
endif()
