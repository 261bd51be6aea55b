perfly_library(tracepoint LINKS perfly_base)

if(PERFLY_TESTS)
  add_executable(print_with_both EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/tracepoint/print_with_both.cpp)
  target_link_libraries(print_with_both PRIVATE perfly_tracepoint traceevent)
  set_target_properties(print_with_both PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_programs print_with_both)
endif()
