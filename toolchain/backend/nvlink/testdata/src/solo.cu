__global__ void fill(int *p) { *p = 7; }
void launch() { fill<<<1, 1>>>(0); }
