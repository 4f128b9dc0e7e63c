# Every library comes from the distribution; .ci/install-packages names the packages.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    libcjson libzstd nettle zlib libseccomp libgit2 ncursesw fuse3
    libcurl)
find_library(HTTP_PARSER http_parser REQUIRED)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

add_library(dependencies INTERFACE)
target_link_libraries(dependencies INTERFACE PkgConfig::LIBRARIES ${HTTP_PARSER} Threads::Threads m)
