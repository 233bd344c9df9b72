if(NOT TARGET tercet_cuda)
  return()
endif()

# It takes the driver's name, so it stays out of the folder in which Tercet's libraries are.
add_library(mock_driver SHARED mock/driver.cpp)
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
target_include_directories(mock_driver SYSTEM PUBLIC
  $<TARGET_PROPERTY:tercet_cuda_compiler,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)
target_link_libraries(mock_driver PRIVATE tercet_settings)

add_executable(cuda_compile_tests)
tercet_add_sources(cuda_compile_tests .)
target_link_libraries(cuda_compile_tests PRIVATE tercet_cuda_compiler mock_driver GTest::gtest)
target_compile_options(cuda_compile_tests PRIVATE -O1)
add_dependencies(cuda_compile_tests tercet_cuda)
