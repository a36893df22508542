# muster_schema prints the schema of the structs, and does not compile while a member lacks a name.
# The target `schema` brings the checked-in file up to date, unless the change is incompatible.
add_executable(muster_schema tests/schema/print_schema.cpp)
target_include_directories(muster_schema PRIVATE src)
target_compile_options(muster_schema PRIVATE -O0)
target_link_libraries(muster_schema PRIVATE fmt::fmt Boost::headers)
add_dependencies(muster muster_schema)
add_custom_target(schema
  COMMAND python3 scripts/lib/schema.py $<TARGET_FILE:muster_schema> src/protocol/muster.proto
  DEPENDS muster_schema WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
