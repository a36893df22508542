cmake_minimum_required(VERSION 3.25)
project(muster VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(MUSTER_TESTS "Build the unit tests" ON)

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_package(ZLIB REQUIRED)
# Linked statically where it can be, since every shared library slows every start.
find_library(NGHTTP2_LIBRARY NAMES libnghttp2.a nghttp2 REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

add_compile_options(-Wall -Wextra -Wno-subobject-linkage -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

include(cmake/Unity.cmake)
include(cmake/Layers.cmake)
include(cmake/Dashboard.cmake)

# Each layer may include only the layers that it names here.
muster_layer(base PUBLIC fmt::fmt Boost::headers Threads::Threads PRIVATE spdlog::spdlog OpenSSL::Crypto)
muster_layer(core PUBLIC muster_base)
muster_layer(platform PUBLIC muster_base)
muster_layer(protocol PUBLIC muster_core)
muster_layer(net PUBLIC muster_platform PRIVATE OpenSSL::SSL nlohmann_json::nlohmann_json)
muster_layer(formats PUBLIC muster_core muster_platform nlohmann_json::nlohmann_json
             PRIVATE LibXml2::LibXml2 OpenSSL::Crypto tomlplusplus::tomlplusplus)
muster_layer(files PUBLIC muster_protocol muster_platform PRIVATE PkgConfig::zstd)
muster_layer(store PUBLIC muster_protocol muster_platform PRIVATE SQLite::SQLite3)
muster_layer(runners PUBLIC muster_files muster_formats PRIVATE LibXml2::LibXml2 PkgConfig::pcre2)
muster_layer(load PUBLIC muster_runners
             PRIVATE OpenSSL::SSL LibXml2::LibXml2 PkgConfig::pcre2 ZLIB::ZLIB ${NGHTTP2_LIBRARY})
muster_layer(reports PUBLIC muster_formats muster_protocol)
muster_layer(controller PUBLIC muster_reports muster_store muster_files muster_net nlohmann_json::nlohmann_json)
muster_layer(collectors PUBLIC muster_files muster_formats)
muster_layer(agent PUBLIC muster_collectors muster_runners muster_net)
muster_layer(cli PUBLIC muster_controller muster_agent muster_load muster_reports PRIVATE CLI11::CLI11)
target_include_directories(muster_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_options(muster_core PRIVATE -Wno-maybe-uninitialized) # g++ 12 misjudges moves of std::variant.
target_include_directories(muster_protocol SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS MUSTER_VERSION="${PROJECT_VERSION}")

# Preloaded into tests for the stacks of a crash, so it is never sanitized. The program carries it inside.
add_library(crash_hook MODULE src/platform/posix/crash_hook.cc)
target_compile_options(crash_hook PRIVATE -fno-sanitize=all -fno-exceptions)
target_link_options(crash_hook PRIVATE -fno-sanitize=all)
set_target_properties(crash_hook PROPERTIES PREFIX "")
set_source_files_properties(src/platform/posix/inspection.cpp PROPERTIES
  OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/crash_hook.so INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR})
add_dependencies(muster_platform crash_hook)

add_dependencies(muster_reports dashboard)

add_executable(muster src/main.cpp)
target_link_libraries(muster PRIVATE muster_cli)
install(TARGETS muster)

if(MUSTER_TESTS)
  file(GLOB bench_tools CONFIGURE_DEPENDS bench/tools/*.cpp)
  foreach(source IN LISTS bench_tools)
    get_filename_component(tool ${source} NAME_WE)
    add_executable(bench_${tool} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(bench_${tool} PRIVATE muster_agent)
  endforeach()

  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(muster_tests EXCLUDE_FROM_ALL ${unit_tests})
  # A test links the simulator with a core that has a bug planted in it.
  list(FILTER unit_tests EXCLUDE REGEX "/simulat")
  compile_in_groups(muster_tests ${unit_tests})
  target_link_libraries(muster_tests PRIVATE muster_cli GTest::gtest rapidcheck)
endif()
