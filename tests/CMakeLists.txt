# Every test_NAME.c is a cmocka program, and every fuzz/fuzz_NAME.c a libFuzzer target,
# which starts from fuzz_NAME.seed if there is one.

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC ${HOLDFAST_TOP_MODULE} PkgConfig::CMOCKA)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/as-user $<TARGET_FILE:${name}>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# This one goes through the shared library.
target_link_libraries(test_library PRIVATE library)

file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    if(HOLDFAST_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
        add_executable(${name} ${source})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
        file(GLOB seed fuzz/${name}.seed)
        add_test(NAME ${name}
                 COMMAND ${name} -seed=1 -max_total_time=3 -verbosity=0 $<$<BOOL:${seed}>:-seed_inputs=${seed}>
                 COMMAND_EXPAND_LISTS)
    else()
        add_library(${name} OBJECT ${source}) # still compiled and linted
    endif()
    target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
    target_link_libraries(${name} PRIVATE test_support)
endforeach()

add_custom_target(test-agents COMMAND ${CMAKE_COMMAND} -E env HOLDFAST_BUILD=${PROJECT_BINARY_DIR}
                  ${CMAKE_CURRENT_SOURCE_DIR}/agents DEPENDS programs USES_TERMINAL)
add_custom_target(test-stock-kernel COMMAND ${CMAKE_COMMAND} -E env HOLDFAST_BUILD=${PROJECT_BINARY_DIR}
                  ${CMAKE_CURRENT_SOURCE_DIR}/stock-kernel DEPENDS programs USES_TERMINAL)

# The end-to-end tests build these against the installed package; here they are compiled and linted.
file(GLOB examples ${PROJECT_SOURCE_DIR}/docs/examples/*.c)
add_library(examples OBJECT ${examples})
target_link_libraries(examples PRIVATE library)
