cmake_minimum_required(VERSION 3.22)
project(holdfast VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A terminal workbench for supervising AI coding agents")

option(HOLDFAST_WERROR "Treat warnings as errors" OFF)
option(HOLDFAST_SANITIZE "Build with ASan and UBSan; with clang, also the fuzz targets" OFF)
option(HOLDFAST_TESTS "Build the tests, if cmocka is installed" ON)

include(.cmake/Compiler.cmake)
include(.cmake/Dependencies.cmake)
include(.cmake/Modules.cmake)

# Lowest first: a module may include only those before it.
holdfast_module(engine/base)
holdfast_module(engine/policy)
holdfast_module(engine/isolate)
holdfast_module(engine/stage)
holdfast_module(engine/gate)
holdfast_module(diffview)
holdfast_module(sessions/term)
holdfast_module(sessions/store)
holdfast_module(sessions/git)
holdfast_module(sessions/review)
holdfast_module(sessions/replay)
holdfast_module(sessions/code)
holdfast_module(sessions/supervisor)
holdfast_module(sessions/api)
holdfast_module(tui/widgets)
holdfast_module(tui/screens)
holdfast_module(tui/cli)

include(.cmake/Programs.cmake)
include(.cmake/Library.cmake)
include(.cmake/Install.cmake)

if(HOLDFAST_TESTS AND CMOCKA_FOUND)
    enable_testing()
    add_subdirectory(tests)
endif()
