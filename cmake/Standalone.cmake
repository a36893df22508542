# Links the program so that it needs nothing but glibc. That also makes each start quicker, and an idle agent smaller.
# Include it before the libraries are looked for.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
set(OPENSSL_USE_STATIC_LIBS ON)
set(ZLIB_USE_STATIC_LIBS ON)

function(link_standalone program)
  find_package(ICU REQUIRED uc)
  find_package(LibLZMA REQUIRED)
  set(folder ${PROJECT_SOURCE_DIR}/packaging/standalone)
  add_library(empty_icu_data STATIC ${folder}/icu.cpp)
  set_property(TARGET LibXml2::LibXml2 APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               ICU::uc empty_icu_data LibLZMA::LibLZMA ZLIB::ZLIB)

  # Debian has these two as shared libraries and headers only.
  target_sources(${program} PRIVATE ${folder}/fmt.cpp ${folder}/toml.cpp)
  set_source_files_properties(${folder}/fmt.cpp PROPERTIES COMPILE_OPTIONS -fkeep-inline-functions)
  target_link_libraries(${program} PRIVATE tomlplusplus::tomlplusplus)
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endfunction()
