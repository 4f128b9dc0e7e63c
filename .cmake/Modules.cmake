# Each folder is a static library of every source beneath it, but for the programs: main_NAME.c,
# and tool_NAME.c, which only the build runs.

set(HOLDFAST_TOP_MODULE dependencies)

function(holdfast_module folder)
    string(REPLACE "/" "_" target ${folder})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/(main|tool)_[a-z_]+\\.c$")
    if(NOT sources)
        return()
    endif()
    add_library(${target} STATIC ${sources})
    target_link_libraries(${target} PUBLIC ${HOLDFAST_TOP_MODULE})
    set(HOLDFAST_TOP_MODULE ${target} PARENT_SCOPE)
endfunction()

# Adds to `target` the array `name`: a pointer to the `struct type` that each file defines.
function(holdfast_table target type name)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(text "struct ${type};\n")
    foreach(file ${files})
        get_filename_component(symbol ${file} NAME_WE)
        string(APPEND text "extern const struct ${type} ${symbol};\n")
        string(APPEND rows "&${symbol}, ")
    endforeach()
    string(APPEND text "const struct ${type} *const ${name}[] = { ${rows}0 };\n")
    set(output ${PROJECT_BINARY_DIR}/generated/${target}_${name}.c)
    file(CONFIGURE OUTPUT ${output} CONTENT "${text}")
    target_sources(${target} PRIVATE ${output})
endfunction()
