add_executable(cowrk cowrk.cpp)
target_link_libraries(cowrk PRIVATE cowrk_layers)
# A scenario that -s loads finds the API in the program itself.
set_target_properties(cowrk PROPERTIES ENABLE_EXPORTS ON)

add_executable(cowrk-serve cowrk_serve.cpp)
target_link_libraries(cowrk-serve PRIVATE cowrk_layers)

if(MPI_C_FOUND)
  add_executable(cowrk-mpi mpi/main.cpp mpi/mailbox.cpp mpi/mpi_cluster.cpp)
  target_link_libraries(cowrk-mpi PRIVATE cowrk_layers MPI::MPI_C)
  target_compile_definitions(cowrk-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(cowrk-mpi PROPERTIES ENABLE_EXPORTS ON)
endif()

if(COWRK_BUILD_TESTS)
  foreach(example shopper crud redis portal)
    cowrk_add_scenario(example-${example} examples/${example}.cpp)
  endforeach()
  add_executable(example-echo examples/echo.cpp)
  target_link_libraries(example-echo PRIVATE cowrk::cowrk)
endif()
