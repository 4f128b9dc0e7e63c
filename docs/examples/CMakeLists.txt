cmake_minimum_required(VERSION 3.22)
project(holdfast_examples C)

find_package(holdfast REQUIRED)
foreach(name review guest)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE holdfast::holdfast)
endforeach()
