# The build tree is laid out like an install prefix, so programs find each other the same way.

add_custom_target(programs)

function(holdfast_program target source folder)
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE ${HOLDFAST_TOP_MODULE})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
    install(TARGETS ${target} RUNTIME DESTINATION ${folder})
    add_dependencies(programs ${target})
endfunction()

function(holdfast_data folder name)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/holdfast)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/holdfast/${name}
         SYMBOLIC)
    install(DIRECTORY ${folder}/ DESTINATION share/holdfast/${name} OPTIONAL
            PATTERN __pycache__ EXCLUDE)
endfunction()

file(GLOB_RECURSE mains CONFIGURE_DEPENDS engine/main_*.c sessions/main_*.c tui/main_*.c)
foreach(source ${mains})
    string(REGEX REPLACE ".*/main_(.*)\\.c$" "\\1" name ${source})
    if(name STREQUAL "front")
        holdfast_program(holdfast ${source} bin)
    else()
        holdfast_program(holdfast-${name} ${source} libexec/holdfast)
    endif()
endforeach()

add_executable(tool_filters engine/isolate/tool_filters.c)
target_link_libraries(tool_filters PRIVATE dependencies)
add_custom_command(OUTPUT generated/filters.h DEPENDS tool_filters
                   COMMAND tool_filters > generated/filters.h)
target_sources(engine_isolate PRIVATE ${PROJECT_BINARY_DIR}/generated/filters.h)

holdfast_table(holdfast command commands tui/cli/front/cmd_*.c)
holdfast_table(holdfast-full command commands tui/cli/front/cmd_*.c tui/cli/cmd_*.c)
if(TARGET sessions_supervisor)
    holdfast_table(sessions_supervisor service services sessions/supervisor/service_*.c)
endif()

holdfast_data(themes themes)
holdfast_data(engine/policy/profiles profiles)
holdfast_data(sessions/code/guests guests)
