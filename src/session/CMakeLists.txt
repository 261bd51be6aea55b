perfly_library(session LINKS perfly_perfdata perfly_symbols $<TARGET_NAME_IF_EXISTS:perfly_unwind>)
