__global__ void apply(int (*f)(int), int *p) { *p = f(*p); }
