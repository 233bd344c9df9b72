# The tests of several ranks. Those of a lone process are with the others, in cpp/ and python/.
if(NOT TARGET tercet_mpi)
  return()
endif()

add_executable(all_reduce_bench ${PROJECT_SOURCE_DIR}/bench/all_reduce.cpp)
target_link_libraries(all_reduce_bench PRIVATE tercet::tercet tercet_settings MPI::MPI_CXX)

# Jobs stay on this machine: in shared memory, or on the loopback interface.
set(local UCX_NET_DEVICES=lo FI_PROVIDER=tcp FI_TCP_IFACE=lo)
# MPICH then takes the even ranks for one host and the odd ones for another, with TCP between.
set(two_hosts MPIR_CVAR_NUM_CLIQUES=2 UCX_TLS=tcp,self)

# A job of so many ranks, or with 0 a plain command. SET gives settings for its environment, and ONLY
# the configuration that has to be asked for.
function(add_job name ranks)
  cmake_parse_arguments(PARSE_ARGV 2 job "" "" "COMMAND;ONLY;SET")
  if(ranks GREATER 0)
    list(PREPEND job_COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks})
  endif()
  add_test(NAME distributed/${name} CONFIGURATIONS ${job_ONLY} COMMAND ${job_COMMAND})
  set_tests_properties(distributed/${name} PROPERTIES
    ENVIRONMENT "${local};${job_SET}"
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    TIMEOUT 600)
endfunction()

foreach(ranks 2 4)
  add_job(data_parallel-${ranks} ${ranks} COMMAND $<TARGET_FILE:data_parallel> ${TERCET_DIGITS} cpu)
  add_job(heat_equation-${ranks} ${ranks} COMMAND $<TARGET_FILE:heat_equation> cpu)
endforeach()

if(TERCET_PYTHON)
  # A rank stops at its first failure, and so ends the job.
  list(APPEND pytest -x)
  add_job(cpu 3 COMMAND ${pytest} ranks SET TERCET_DEVICE=cpu)
  add_job(two-hosts 4 COMMAND ${pytest} ranks -k "not every_dtype" SET TERCET_DEVICE=cpu ${two_hosts})
  # It takes 9 GB, so it runs only under `ctest -C large`.
  add_job(large 2 ONLY large COMMAND ${pytest} test_large.py)
  add_job(endings 0 COMMAND ${pytest} test_endings.py SET MPIEXEC=${MPIEXEC_EXECUTABLE})
  if(TERCET_WEBGPU)
    add_job(webgpu 2 COMMAND ${pytest} ranks SET TERCET_DEVICE=webgpu)
  endif()
  if(tests_cuda)
    add_job(cuda 2 COMMAND ${pytest} ranks SET TERCET_DEVICE=cuda)
  endif()
endif()

if(TARGET mock_driver AND NCCL_INCLUDE_DIR)
  # It takes NCCL's name, so it stays out of the folder in which Tercet's libraries are.
  add_library(mock_nccl SHARED mock/nccl.cpp)
  set_target_properties(mock_nccl PROPERTIES
    OUTPUT_NAME nccl
    SOVERSION 2
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
  target_include_directories(mock_nccl PUBLIC ../cpp)
  target_include_directories(mock_nccl SYSTEM PUBLIC ${NCCL_INCLUDE_DIR})
  target_link_libraries(mock_nccl PUBLIC mock_driver PRIVATE tercet_settings MPI::MPI_CXX)

  add_executable(nccl_tests nccl_test.cpp)
  target_link_libraries(nccl_tests PRIVATE tercet::tercet tercet_settings mock_nccl GTest::gtest)
  target_compile_options(nccl_tests PRIVATE -O1)
  add_job(nccl-mock 4 COMMAND $<TARGET_FILE:nccl_tests> --gtest_brief=1 SET ${two_hosts})
endif()
