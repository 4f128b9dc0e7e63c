# libholdfast, with its pkg-config and CMake package files.
include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS sessions/library/*.c)
add_library(library SHARED ${sources})
add_library(holdfast::holdfast ALIAS library)
target_link_libraries(library PRIVATE sessions_api)
file(CONFIGURE OUTPUT exports.map CONTENT "HOLDFAST_0 { global: holdfast_*; local: *; };\n")
target_link_options(library PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
target_include_directories(library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/sessions/library>
                                             $<INSTALL_INTERFACE:include>)
set_target_properties(library PROPERTIES OUTPUT_NAME holdfast EXPORT_NAME holdfast SOVERSION 0
                      VERSION ${PROJECT_VERSION} LIBRARY_OUTPUT_DIRECTORY lib)
add_dependencies(library programs)

install(TARGETS library EXPORT holdfast LIBRARY DESTINATION lib)
install(FILES sessions/library/holdfast.h DESTINATION include)
install(EXPORT holdfast NAMESPACE holdfast:: FILE holdfast-config.cmake DESTINATION lib/cmake/holdfast)
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/holdfast-config-version.cmake DESTINATION lib/cmake/holdfast)

file(CONFIGURE OUTPUT holdfast.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..
libdir=${prefix}/lib

Name: holdfast
Description: Run commands and code in a rootless sandbox, and review their changes
Version: @PROJECT_VERSION@
Cflags: -I${prefix}/include
Libs: -L${libdir} -lholdfast
]])
install(FILES ${PROJECT_BINARY_DIR}/holdfast.pc DESTINATION lib/pkgconfig)
