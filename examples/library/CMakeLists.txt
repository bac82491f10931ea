# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/many_networks
cmake_minimum_required(VERSION 3.20)
project(many_networks LANGUAGES CXX)
find_package(pinncheck REQUIRED)

add_executable(many_networks main.cpp)
target_link_libraries(many_networks PRIVATE pinncheck::pinncheck)
