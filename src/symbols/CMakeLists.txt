# Static archives, because every shared library adds to the start of every command.
foreach(library iberty deflate lzma)
  find_library(${library}_archive NAMES lib${library}.a REQUIRED)
endforeach()
find_library(zstd_for_symbols NAMES zstd REQUIRED)
perfly_library(symbols LINKS perfly_base ${iberty_archive} ${deflate_archive} ${lzma_archive} ${zstd_for_symbols}
                             ${CMAKE_DL_LIBS})
# These archives are not built for shared objects, so the Python module must not export their symbols.
target_link_options(perfly_symbols INTERFACE -Wl,--exclude-libs=ALL)

if(PERFLY_TESTS)
  add_executable(symbols_lookup EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/symbols/lookup.cpp)
  target_link_libraries(symbols_lookup PRIVATE perfly_symbols)
  set_target_properties(symbols_lookup PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_programs symbols_lookup)
endif()
