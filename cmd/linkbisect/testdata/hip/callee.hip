#include <hip/hip_runtime.h>
__device__ float force(float x) { return sinf(x) / (1 + x * x); }
