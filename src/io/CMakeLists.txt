find_package(FastFloat CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

tercet_add_sources(tercet ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tercet PRIVATE FastFloat::fast_float ZLIB::ZLIB)
