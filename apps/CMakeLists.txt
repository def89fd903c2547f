# A scenario that -s loads finds the API in the program itself.
function(cowrk_export_api program)
  set(private_symbols ${PROJECT_SOURCE_DIR}/cmake/private-symbols.map)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS ${private_symbols})
  target_link_options(${program} PRIVATE LINKER:--version-script=${private_symbols})
endfunction()

add_executable(cowrk cowrk.cpp)
target_link_libraries(cowrk PRIVATE cowrk_layers)
cowrk_export_api(cowrk)

add_executable(cowrk-serve cowrk_serve.cpp)
target_link_libraries(cowrk-serve PRIVATE cowrk_layers)

if(MPI_C_FOUND)
  add_executable(cowrk-mpi mpi/main.cpp mpi/mailbox.cpp mpi/mpi_cluster.cpp)
  target_link_libraries(cowrk-mpi PRIVATE cowrk_layers MPI::MPI_C)
  target_compile_definitions(cowrk-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  cowrk_export_api(cowrk-mpi)
endif()

if(COWRK_BUILD_TESTS)
  foreach(example shopper crud redis portal)
    cowrk_add_scenario(example-${example} examples/${example}.cpp)
  endforeach()
  add_executable(example-echo examples/echo.cpp)
  target_link_libraries(example-echo PRIVATE cowrk::cowrk)
endif()
