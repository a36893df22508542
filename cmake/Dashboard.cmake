# Builds web/ into embedded/dashboard.inc, which src/reports/page.cpp includes.
find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(dashboard_page ${PROJECT_BINARY_DIR}/embedded/dashboard.inc)
file(GLOB_RECURSE dashboard_sources CONFIGURE_DEPENDS ${web}/src/*)

add_custom_command(OUTPUT ${web}/node_modules/.package-lock.json
                   COMMAND ${NPM} ci --ignore-scripts --loglevel=error
                   DEPENDS ${web}/package-lock.json WORKING_DIRECTORY ${web})
add_custom_command(OUTPUT ${dashboard_page}
                   COMMAND ${NPM} run --silent build -- ${dashboard_page}
                   DEPENDS ${dashboard_sources} ${web}/build.mjs ${web}/node_modules/.package-lock.json
                   WORKING_DIRECTORY ${web})
add_custom_target(dashboard DEPENDS ${dashboard_page})
