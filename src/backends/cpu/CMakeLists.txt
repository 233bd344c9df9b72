find_package(hwy 1.3 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)

# Highway includes a file once more for each instruction set.
tercet_add_sources(tercet APART ${CMAKE_CURRENT_SOURCE_DIR} fused linalg)
target_link_libraries(tercet PRIVATE hwy::hwy hwy::hwy_contrib PkgConfig::OpenBLAS)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
  set_source_files_properties(fused/machine_code.cpp TARGET_DIRECTORY tercet
                              PROPERTIES INCLUDE_DIRECTORIES ${XBYAK_INCLUDE_DIR})
endif()
# The pool's threads never end, so their code has to stay mapped.
target_link_options(tercet PRIVATE LINKER:-z,nodelete)

# A register's bytes are written as one type and read as another.
file(GLOB interpreter fused/*.cpp)
set_source_files_properties(${interpreter} TARGET_DIRECTORY tercet
                            PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
# Its plain loops over the keys are worth vectorising.
set_source_files_properties(sort.cpp TARGET_DIRECTORY tercet
                            PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# GCC would copy the tables of Highway's Expand and Compress to the stack at each call.
set_source_files_properties(sparse_merge.cpp TARGET_DIRECTORY tercet
                            PROPERTIES COMPILE_OPTIONS -fmerge-all-constants)
