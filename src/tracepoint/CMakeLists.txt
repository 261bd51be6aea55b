perfly_library(tracepoint LINKS perfly_base)
