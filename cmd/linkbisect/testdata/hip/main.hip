#include <hip/hip_runtime.h>
void decay(float*);
void push(float*);
int main(int argc, char**) {
  float* p = nullptr;
  if (argc > 9 && hipMalloc(&p, 1024) == hipSuccess) decay(p), push(p);
}
