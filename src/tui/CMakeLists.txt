# Static archives, because every shared library adds to the start of every command.
foreach(library ncursesw tinfo)
  find_library(${library}_archive NAMES lib${library}.a REQUIRED)
endforeach()
perfly_library(tui LINKS perfly_output perfly_annotate perfly_capture ${ncursesw_archive} ${tinfo_archive} ${CMAKE_DL_LIBS})
# curses.h defines macros with everyday names.
set_source_files_properties(terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
