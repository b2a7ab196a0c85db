#include <hip/hip_runtime.h>
__global__ void decayKernel(float* p) { p[threadIdx.x] *= expf(-p[0]); }
void decay(float* p) { decayKernel<<<1, 64>>>(p); }
