#include "hip.h"
__device__ int table[4] = {1, 2, 3, 4};
