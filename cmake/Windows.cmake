# The libraries of the Windows program, under the names that find_package gives them elsewhere.
# scripts/lib/windows.sh puts them in the tools folder.
enable_language(C RC)
set(MUSTER_TOOLS "$ENV{MUSTER_TOOLS}" CACHE PATH "The folder into which scripts/build fetches libraries")
set(conda ${MUSTER_TOOLS}/windows/libraries/Library)
if(NOT EXISTS ${conda})
  message(FATAL_ERROR "The libraries for Windows are missing. Build with: scripts/build windows")
endif()

add_compile_definitions(_WIN32_WINNT=0x0A00 NTDDI_VERSION=0x0A000007 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI)
add_compile_options(-Wa,-mbig-obj)

# Debian's headers, through links, so that the compiler sees none that are for Linux.
set(headers ${PROJECT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${headers})
foreach(folder boost CLI fmt nlohmann protozero spdlog toml++)
  file(CREATE_LINK /usr/include/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${headers} ${conda}/include ${conda}/include/libxml2)
set(PROTOZERO_INCLUDE_DIR ${headers})
foreach(name Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog_header_only)
  add_library(${name} INTERFACE IMPORTED)
endforeach()

# conda-forge's DLLs. They go beside the program, with those that they need in turn.
function(import_dll name library)
  add_library(${name} UNKNOWN IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${conda}/lib/${library}.lib)
  target_link_libraries(${name} INTERFACE ${ARGN})
endfunction()
import_dll(OpenSSL::Crypto libcrypto)
import_dll(OpenSSL::SSL libssl OpenSSL::Crypto)
import_dll(SQLite::SQLite3 sqlite3)
import_dll(LibXml2::LibXml2 libxml2)
import_dll(PkgConfig::zstd zstd)
import_dll(PkgConfig::pcre2 pcre2-8)
import_dll(ZLIB::ZLIB zlib)
foreach(dll libcrypto-3-x64 libssl-3-x64 sqlite3 libxml2 iconv charset zstd pcre2-8 zlib)
  configure_file(${conda}/bin/${dll}.dll . COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()

# These three take seconds to compile.
add_library(fmt STATIC ${MUSTER_TOOLS}/source/fmtlib/src/format.cc)
add_library(fmt::fmt ALIAS fmt)
add_library(tomlplusplus STATIC packaging/standalone/toml.cpp)
target_compile_definitions(tomlplusplus PUBLIC TOML_HEADER_ONLY=0 TOML_ENABLE_WINDOWS_COMPAT=0)
add_library(tomlplusplus::tomlplusplus ALIAS tomlplusplus)
file(GLOB nghttp2_sources ${MUSTER_TOOLS}/source/nghttp2/lib/*.c)
add_library(nghttp2 STATIC ${nghttp2_sources})
target_compile_definitions(nghttp2 PUBLIC NGHTTP2_STATICLIB PRIVATE BUILDING_NGHTTP2 HAVE_TIME_H)
file(CREATE_LINK /usr/include/nghttp2 ${headers}/nghttp2 SYMBOLIC)
set(NGHTTP2_LIBRARY nghttp2)

function(link_for_windows program)
  target_link_libraries(muster_platform PUBLIC ws2_32 mswsock iphlpapi bcrypt)
  set(folder ${PROJECT_SOURCE_DIR}/src/platform/windows)
  target_sources(${program} PRIVATE ${folder}/muster.rc)
  set_source_files_properties(${folder}/muster.rc PROPERTIES OBJECT_DEPENDS ${folder}/muster.manifest)
  # Threads get this much stack too, as they do on Linux.
  target_link_options(${program} PRIVATE LINKER:--stack,8388608)
  target_link_options(${program} PRIVATE LINKER:--wrap=mbrtowc,--undefined=__wrap_mbrtowc) # See utf8_paths.cpp.
endfunction()
