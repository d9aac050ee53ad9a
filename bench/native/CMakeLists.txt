cmake_minimum_required(VERSION 3.18...4.0)
project(crosspose_benchmarks LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(benchmark REQUIRED)
# An installed core may be older than this checkout, so it is used only when it is named.
if(crosspose_ROOT)
  find_package(crosspose REQUIRED)
else()
  add_subdirectory(../.. crosspose EXCLUDE_FROM_ALL)
endif()

add_executable(crosspose_benchmarks images.cpp meshes.cpp networks.cpp tables.cpp)
target_link_libraries(crosspose_benchmarks PRIVATE crosspose::core benchmark::benchmark_main)
