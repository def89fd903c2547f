include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cowrk)
install(TARGETS cowrk cowrk-serve)
install(TARGETS cowrk_library EXPORT cowrk-targets)
install(EXPORT cowrk-targets NAMESPACE cowrk:: DESTINATION ${package_dir})
install(DIRECTORY include/cowrk TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs apps/examples TYPE DOC)
if(TARGET cowrk-mpi)
  # A component of its own keeps MPI out of the .deb's dependencies.
  install(TARGETS cowrk-mpi COMPONENT mpi OPTIONAL)
endif()

write_basic_package_version_file(cowrk-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cowrk-config.cmake cmake/cowrk-add-scenario.cmake ${PROJECT_BINARY_DIR}/cowrk-config-version.cmake
        DESTINATION ${package_dir})

# Each program writes its own man page and completion script, so they cannot fall behind its flags.
set(manuals "")
foreach(program cowrk cowrk-serve)
  set(page ${PROJECT_BINARY_DIR}/share/${program}.1)
  set(completion ${PROJECT_BINARY_DIR}/share/${program})
  add_custom_command(OUTPUT ${page} ${completion} DEPENDS ${program} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/share
                     COMMAND ${program} --man-page > ${page}
                     COMMAND ${program} --bash-completion > ${completion})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  list(APPEND manuals ${page})
endforeach()
add_custom_target(cowrk_manuals ALL DEPENDS ${manuals})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cowrk authors")
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};cowrk;Unspecified;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | clang")
include(CPack)
