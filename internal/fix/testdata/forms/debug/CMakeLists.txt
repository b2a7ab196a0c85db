string(APPEND CMAKE_CUDA_FLAGS " -G")
add_library(debug ../k.cu)
