# How all of the project's own code is compiled. None of it reaches a user's targets.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fno-semantic-interposition -fvisibility-inlines-hidden -ftls-model=initial-exec)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these two inside std::string and std::optional, wrongly, when it optimises.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # In a unity build it takes each source file for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
# A plain run maps most of the program's pages, so code that nothing calls would cost it memory.
add_compile_options($<$<CONFIG:Release>:-ffunction-sections>)
add_link_options($<$<CONFIG:Release>:LINKER:--gc-sections>)
include(CheckLinkerFlag)
check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" COWRK_CAN_PACK_RELOCATIONS)
if(COWRK_CAN_PACK_RELOCATIONS)
  add_link_options(LINKER:-z,pack-relative-relocs)
endif()
if(COWRK_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

if(COWRK_SANITIZERS)
  add_compile_options(-fsanitize=${COWRK_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${COWRK_SANITIZERS})
  add_compile_definitions(COWRK_SANITIZED)
endif()
if(COWRK_BUILD_FUZZERS)
  # Tracing comparisons and stack depth would slow the tests, which share this build.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
add_compile_definitions(COWRK_VERSION="${PROJECT_VERSION}")
