include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cowrk)
install(TARGETS cowrk cowrk-serve)
install(TARGETS cowrk_library EXPORT cowrk-targets)
install(EXPORT cowrk-targets NAMESPACE cowrk:: DESTINATION ${package_dir})
install(DIRECTORY include/cowrk TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs apps/examples TYPE DOC)
if(TARGET cowrk-mpi)
  # A component of its own keeps MPI out of the .deb's dependencies.
  install(TARGETS cowrk-mpi COMPONENT mpi OPTIONAL)
endif()

write_basic_package_version_file(cowrk-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cowrk-config.cmake cmake/cowrk-add-scenario.cmake ${PROJECT_BINARY_DIR}/cowrk-config-version.cmake
        DESTINATION ${package_dir})
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cowrk.pc.in cowrk.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cowrk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Each program writes its own man pages and completion scripts, so they cannot fall behind its flags.
set(manuals "")
function(cowrk_install_output name destination program)
  set(file ${PROJECT_BINARY_DIR}/share/${name})
  add_custom_command(OUTPUT ${file} DEPENDS ${program} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/share
                     COMMAND ${program} ${ARGN} > ${file})
  install(FILES ${file} DESTINATION ${destination})
  set(manuals ${manuals} ${file} PARENT_SCOPE)
endfunction()

foreach(program cowrk cowrk-serve)
  cowrk_install_output(${program}.1 ${CMAKE_INSTALL_MANDIR}/man1 ${program} --man-page)
  cowrk_install_output(${program} ${CMAKE_INSTALL_DATADIR}/bash-completion/completions ${program} --bash-completion)
  cowrk_install_output(_${program} ${CMAKE_INSTALL_DATADIR}/zsh/site-functions ${program} --zsh-completion)
  cowrk_install_output(${program}.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d ${program} --fish-completion)
endforeach()
foreach(verb versus compare report merge import)
  cowrk_install_output(cowrk-${verb}.1 ${CMAKE_INSTALL_MANDIR}/man1 cowrk ${verb} --man-page)
endforeach()
# All that is installed, apart from cowrk-mpi.
add_custom_target(cowrk_installed ALL DEPENDS ${manuals} cowrk_library)
if(TARGET cowrk-bench)
  add_dependencies(cowrk_installed cowrk-bench)
  install(TARGETS cowrk-bench)
  install(FILES bench/cowrk-bench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cowrk authors <authors@cowrk.invalid>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "HTTP and TCP load generator on io_uring")
set(CPACK_PACKAGE_DESCRIPTION "cowrk loads HTTP/1.1, HTTP/2, HTTP/3, WebSocket and gRPC servers, and reports
their throughput, latency and errors. It runs the command lines and Lua scripts
of wrk and wrk2, and scenarios that are written as C++ coroutines.")
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};cowrk;Unspecified;/")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian-policy.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
file(WRITE ${PROJECT_BINARY_DIR}/debian/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | clang")
include(CPack)
