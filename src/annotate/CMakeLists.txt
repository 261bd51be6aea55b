perfly_library(annotate LINKS perfly_profile ${CMAKE_DL_LIBS})
