#include "hip.h"
__global__ void fill(int *p) { *p = 7; }
