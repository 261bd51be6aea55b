perfly_library(unwind LINKS perfly_symbols absl::inlined_vector)
