__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;
