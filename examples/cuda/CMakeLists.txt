# cmake -S examples/cuda -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(rustencil_examples C)
find_package(rustencil 0.1 REQUIRED)

add_executable(smooth smooth.c)
target_link_libraries(smooth rustencil::rustencil)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(between between.cu)
  target_link_libraries(between rustencil::static)
endif()
