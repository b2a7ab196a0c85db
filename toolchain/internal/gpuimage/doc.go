// Package gpuimage reads the device code that clang puts into host objects, for HIP, OpenMP, CUDA and SYCL.
//
// # Formats
//
// All numbers are little-endian.
//
//   - __CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--ARCH: The old driver's bitcode, as it is.
//   - .llvm.offloading: The new driver's records, and OpenMP's linked code. Under -flto they are a constant in the
//     host's bitcode.
//   - a record: 10 FF 10 AD, u32 version, and u64 size and entries' offset. Then the entry's size in version 1, and
//     the number of entries in version 2.
//   - its entry: u16 image kind, u16 language (OpenMP 1, CUDA 2, HIP 3 in clang 19 and 4 in 22), u32 flags, and u64
//     strings offset, count, image offset and size. The strings are pairs of offsets, with the value's length in
//     version 2; arch is one key.
//   - .hip_fatbin: Bundles of linked code: __CLANG_OFFLOAD_BUNDLE__, a u64 count, and for each image u64 offset, size
//     and length of its target, then the target.
//   - a compressed bundle: CCOB, u16 version, u16 method (0 zlib, 1 zstd), its size and the inflated size (u32 in
//     version 2, u64 in 3), and an 8-byte hash. Version 1 lacks its size.
//
// Of bitcode, only the symbol table, the list of functions and the length of each body are read.
package gpuimage
