pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
perfly_library(perfdata LINKS perfly_base perfly_tracepoint PkgConfig::ZSTD)
