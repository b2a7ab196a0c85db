#include "hip.h"
__device__ int scale(int);
__global__ void run(int *p) { *p = scale(*p); }
int main() {}
