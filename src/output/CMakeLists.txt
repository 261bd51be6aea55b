# Static archives, because every shared library adds to the start of every command.
find_library(sqlite_archive NAMES libsqlite3.a REQUIRED)
find_library(deflate_archive NAMES libdeflate.a REQUIRED)
perfly_library(output LINKS perfly_profile $<TARGET_NAME_IF_EXISTS:perfly_sched> $<TARGET_NAME_IF_EXISTS:perfly_syscalls>
               $<TARGET_NAME_IF_EXISTS:perfly_annotate> $<TARGET_NAME_IF_EXISTS:perfly_capture>
               absl::strings ${sqlite_archive} ${deflate_archive} ${CMAKE_DL_LIBS})

set(embedded_files
    sqlite_schema=src/output/export/sqlite_schema.sql
    flamegraph_script=web/flamegraph/main.js
    flamegraph_style=web/flamegraph/style.css
    view_page=web/view/page.html
    view_script=web/view/main.js
    view_style=web/view/style.css)
list(JOIN embedded_files "," embedded_files)
file(GLOB web_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/common/* ${PROJECT_SOURCE_DIR}/web/flamegraph/*
     ${PROJECT_SOURCE_DIR}/web/view/*)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DFILES=${embedded_files} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake export/sqlite_schema.sql ${web_sources} VERBATIM)
target_sources(perfly_output PRIVATE ${embedded})
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_target(embedded_files DEPENDS ${embedded})
add_dependencies(perfly_output embedded_files)
add_dependencies(generated_sources embedded_files)
