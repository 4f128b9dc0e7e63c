# Every library comes from the distribution; .ci/install-packages names the packages.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libcjson libseccomp ncursesw libcurl)
pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3)
find_library(HTTP_PARSER http_parser REQUIRED)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

add_library(dependencies INTERFACE)
target_link_libraries(dependencies INTERFACE PkgConfig::LIBRARIES PkgConfig::FUSE ${HTTP_PARSER} Threads::Threads m)

# Loading these three would be a tenth of a launch, so programs take them in where they can.
option(HOLDFAST_STATIC_PARTS "Link zstd, nettle and zlib into the programs" ON)
pkg_check_modules(PARTS REQUIRED IMPORTED_TARGET libzstd nettle zlib)
foreach(name zstd nettle z)
    find_library(PART_${name} NAMES lib${name}.a ${name} HINTS ${PARTS_LIBRARY_DIRS} REQUIRED)
    set(is_program $<AND:$<BOOL:${HOLDFAST_STATIC_PARTS}>,$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>)
    target_link_libraries(dependencies INTERFACE $<${is_program}:${PART_${name}}>)
endforeach()
target_link_libraries(dependencies INTERFACE PkgConfig::PARTS)

# libgit2 is loaded when it is first needed (diffview/libgit2.h), by the name of its ABI.
pkg_check_modules(LIBGIT2 REQUIRED libgit2)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" LIBGIT2_ABI ${LIBGIT2_VERSION})
target_include_directories(dependencies SYSTEM INTERFACE ${LIBGIT2_INCLUDE_DIRS})
set_source_files_properties(diffview/libgit2.c PROPERTIES
    COMPILE_DEFINITIONS LIBGIT2_FILE="${LIBGIT2_LIBDIR}/libgit2.so.${LIBGIT2_ABI}")
