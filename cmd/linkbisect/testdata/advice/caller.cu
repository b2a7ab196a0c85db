__device__ float twice(float);

__global__ void scale(float* p) { *p = twice(*p); }

extern "C" int entry(int count) {
  if (count > 1) scale<<<1, 1>>>(nullptr);
  return 0;
}
