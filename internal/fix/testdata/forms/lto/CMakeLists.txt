add_library(lto ../k.cu)
set_property(TARGET lto PROPERTY CUDA_ARCHITECTURES OFF)
target_compile_options(lto PRIVATE -arch=sm_80 -rdc=true -dlto)
