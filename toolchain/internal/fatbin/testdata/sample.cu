// nvcc -rdc=true -arch=sm_80 -cubin sample.cu; and likewise with -ptx
extern "C" {
__constant__ int table[4];
__device__ int elsewhere(float*);
__device__ __noinline__ float twice(float x) { return 2 * x; }
__device__ float (*chosen)(float) = twice;
__global__ void kernel(float* p) { p[0] = chosen(p[table[1]]) + elsewhere(p); }
}
