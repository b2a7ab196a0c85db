__global__ void idle(float* p) { *p = 0; }
