# What is installed beside the programs, and the Debian package.

add_custom_command(OUTPUT man/holdfast.1 DEPENDS holdfast-full
                   COMMAND ${CMAKE_COMMAND} -E make_directory man
                   COMMAND holdfast-full manual man)
add_custom_target(manual ALL DEPENDS man/holdfast.1)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man/ DESTINATION share/man/man1)

install(FILES tui/cli/completions/holdfast.bash DESTINATION share/bash-completion/completions RENAME holdfast)
install(FILES tui/cli/completions/holdfast.zsh DESTINATION share/zsh/vendor-completions RENAME _holdfast)
install(FILES tui/cli/completions/holdfast.fish DESTINATION share/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/holdfast)
install(DIRECTORY docs DESTINATION share/doc/holdfast USE_SOURCE_PERMISSIONS)

# The profile names the program by its path, so it is written for each prefix.
set(HOLDFAST_PROGRAM ${PROJECT_BINARY_DIR}/bin/holdfast)
configure_file(engine/isolate/apparmor/holdfast.in share/holdfast/apparmor/holdfast @ONLY)
install(CODE "
    get_filename_component(HOLDFAST_PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    set(HOLDFAST_PROGRAM \"\${HOLDFAST_PREFIX}/bin/holdfast\")
    configure_file(\"${PROJECT_SOURCE_DIR}/engine/isolate/apparmor/holdfast.in\"
                   \"\$ENV{DESTDIR}\${HOLDFAST_PREFIX}/share/holdfast/apparmor/holdfast\" @ONLY)")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Holdfast maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgit2-${LIBGIT2_ABI})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, less, passt")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, nodejs")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/postinst
    ${CMAKE_CURRENT_LIST_DIR}/debian/postrm ${CMAKE_CURRENT_LIST_DIR}/debian/triggers)
include(CPack)
