__global__ void scale(float* p) { *p *= 2; }

extern "C" int entry(int count) {
  if (count > 1) scale<<<1, 1>>>(nullptr);
  return 0;
}
