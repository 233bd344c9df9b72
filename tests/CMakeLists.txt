find_package(GTest REQUIRED)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)

set(python_settings PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}/python)
if(TERCET_PYTHON_PRELOAD)
  # Python itself leaves memory behind at exit.
  list(APPEND python_settings LD_PRELOAD=${TERCET_PYTHON_PRELOAD} LSAN_OPTIONS=detect_leaks=0)
endif()
set(pytest env ${python_settings} ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider)

add_library(test_main OBJECT cpp/support/main.cpp)
target_include_directories(test_main PUBLIC cpp ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_main PUBLIC tercet tercet_settings GTest::gtest)
target_compile_options(test_main PUBLIC -O1)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extract ${PROJECT_SOURCE_DIR}/tools/extract_examples.py)
add_custom_command(OUTPUT manual_test.cpp
  COMMAND Python::Interpreter ${extract} manual_test.cpp ${pages}
  DEPENDS ${extract} ${pages})

add_executable(api_tests manual_test.cpp)
tercet_add_sources(api_tests cpp)
target_link_libraries(api_tests PRIVATE test_main)

add_executable(backend_tests)
tercet_add_sources(backend_tests cpp/backends)
target_link_libraries(backend_tests PRIVATE test_main)

add_subdirectory(fuzz)

# ThreadSanitizer's `operator new` cannot be replaced.
if(NOT CMAKE_CXX_FLAGS MATCHES sanitize=thread)
  add_executable(exhaustion_tests cpp/memory/exhaustion_test.cpp)
  target_link_libraries(exhaustion_tests PRIVATE test_main)
  add_test(NAME cpu/exhaustion COMMAND exhaustion_tests --gtest_brief=1)
endif()

add_subdirectory(cpp/cuda)
if(TARGET cuda_compile_tests)
  add_test(NAME cuda/compile COMMAND cuda_compile_tests --gtest_brief=1)
endif()

execute_process(COMMAND nvidia-smi --list-gpus RESULT_VARIABLE no_card OUTPUT_QUIET ERROR_QUIET)
if(TARGET tercet_cuda AND NOT no_card)
  set(tests_cuda ON)
endif()

add_subdirectory(distributed)

# Which instruction sets there are is found out when the tests run.
add_executable(cpu_targets cpp/support/cpu_targets.cpp)
target_include_directories(cpu_targets PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cpu_targets PRIVATE tercet tercet_settings)

configure_file(matrix.cmake.in matrix.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/matrix.cmake)
