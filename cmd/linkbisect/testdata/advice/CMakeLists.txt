# advice_test.go adds the project and its targets.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80-real)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
