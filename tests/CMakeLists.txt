find_package(GTest REQUIRED)

# One program for each folder of cpp/, and one for the tests of the public API at its top.
function(tercet_add_test_program name folder)
  add_executable(${name} cpp/support/main.cpp)
  tercet_add_sources(${name} ${folder})
  target_include_directories(${name} PRIVATE cpp ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE tercet tercet_settings GTest::gtest ${ARGN})
  target_compile_options(${name} PRIVATE -O1)
endfunction()

tercet_add_test_program(api_tests cpp)
tercet_add_test_program(kernel_tests cpp/kernel)
tercet_add_test_program(backend_tests cpp/backends)
add_subdirectory(cpp/cuda)
