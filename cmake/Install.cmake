include(GNUInstallDirs)
install(TARGETS muster)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The program describes itself, so that these never fall behind its options.
function(install_printed file folder)
  set(printed ${PROJECT_BINARY_DIR}/printed/${file})
  add_custom_command(TARGET muster POST_BUILD COMMAND muster ${ARGN} > ${printed} BYPRODUCTS ${printed})
  install(FILES ${printed} DESTINATION ${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  install_printed(muster.1 ${CMAKE_INSTALL_MANDIR}/man1 man-page)
  install_printed(muster ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completions bash)
  install_printed(_muster ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completions zsh)
  install_printed(muster.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completions fish)
endif()
