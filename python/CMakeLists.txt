# The compiled module is the package's __init__, so there is no Python layer to go through.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind 2.4 CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)
find_package(dlpack CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tercet)

nanobind_add_module(tercet_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tercet)
tercet_add_sources(tercet_python src)
target_link_libraries(tercet_python PRIVATE tercet tercet_settings dlpack::dlpack)
target_compile_definitions(tercet_python PRIVATE TERCET_VERSION="${PROJECT_VERSION}")
set_target_properties(tercet_python PROPERTIES
  OUTPUT_NAME __init__
  LIBRARY_OUTPUT_DIRECTORY ${package})

set(plugins "")
foreach(plugin tercet_cuda tercet_webgpu)
  if(TARGET ${plugin})
    list(APPEND plugins ${plugin})
    add_dependencies(tercet_python ${plugin})
  endif()
endforeach()
