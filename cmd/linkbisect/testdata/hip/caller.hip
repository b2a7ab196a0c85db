#include <hip/hip_runtime.h>
__device__ float force(float);
__global__ void pushKernel(float* p) { p[threadIdx.x] += force(p[threadIdx.x]); }
void push(float* p) { pushKernel<<<1, 64>>>(p); }
