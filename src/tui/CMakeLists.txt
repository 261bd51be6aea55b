perfly_library(tui LINKS perfly_format perfly_record static::ncursesw static::tinfo)
# curses.h defines macros with everyday names.
set_source_files_properties(terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
