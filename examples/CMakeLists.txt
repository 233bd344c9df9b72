add_executable(digits digits.cpp)
target_link_libraries(digits PRIVATE tercet::tercet tercet_settings)
foreach(plugin tercet_cuda tercet_webgpu)
  if(TARGET ${plugin})
    add_dependencies(digits ${plugin})
  endif()
endforeach()

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
find_file(TERCET_DIGITS digits.csv.gz REQUIRED
  HINTS ${Python_SITELIB}/sklearn/datasets/data
  DOC "The handwritten digits that scikit-learn ships")

add_custom_target(demo COMMAND digits ${TERCET_DIGITS} USES_TERMINAL)
add_test(NAME demo COMMAND digits ${TERCET_DIGITS})
