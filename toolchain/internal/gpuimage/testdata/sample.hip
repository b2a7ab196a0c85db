// clang++-22 -O2 -fgpu-rdc --offload-arch=gfx90a --offload-device-only -nogpulib -nogpuinc -fno-ident -emit-llvm --no-gpu-bundle-output -c sample.hip -o sample.bc
#define DEVICE __attribute__((device, noinline))
#define TIMES_4(code) code code code code
extern "C" DEVICE float elsewhere(float);
static DEVICE float small(float x) { return x * x; }
extern "C" DEVICE float large(float x, float y) { TIMES_4(TIMES_4(TIMES_4(x = x * y + 1; y = y * y - x;))) return x + y; }
extern "C" __attribute__((global)) void kernel(float* p) { p[0] = small(p[0]) + elsewhere(p[1]); }
