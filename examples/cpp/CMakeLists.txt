cmake_minimum_required(VERSION 3.18...4.0)
project(crosspose_example LANGUAGES CXX)

find_package(crosspose 0.2 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE crosspose::core)
