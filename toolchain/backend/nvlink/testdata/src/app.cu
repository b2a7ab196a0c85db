extern __device__ int scale(int);
extern __device__ int table[4];
__global__ void run(int *p) { *p = scale(*p) + table[1]; }
int main() { run<<<1, 1>>>(0); }
