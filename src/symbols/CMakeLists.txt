# Static archives, because every shared library adds to the start of every command.
foreach(library iberty deflate lzma)
  find_library(${library}_archive NAMES lib${library}.a REQUIRED)
endforeach()
find_library(zstd_for_symbols NAMES zstd REQUIRED)
perfly_library(symbols LINKS perfly_base ${iberty_archive} ${deflate_archive} ${lzma_archive} ${zstd_for_symbols}
                             ${CMAKE_DL_LIBS})
# These archives are not built for shared objects, so the Python module must not export their symbols.
target_link_options(perfly_symbols INTERFACE -Wl,--exclude-libs,libiberty.a:libdeflate.a:liblzma.a)
