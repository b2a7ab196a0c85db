package stage

// DeviceTools matches the command lines of the programs that link or compile device code on behalf of a compiler
// driver: GCC's, SYCL's, nvc++'s, CUDA's and clang's. It is a proc.Watch's pattern.
const DeviceTools = `^(?:[^\x00]*/)?(?:mkoffload|` +
	`sycl-post-link|llvm-link|llvm-spirv|llvm-foreach|spirv-to-ir-wrapper|file-table-tform|ocloc|opencl-aot|` +
	`nvdd|pgnvd|nvlink|ptxas|fatbinary|clang-nvlink-wrapper|clang-offload-\w+)\x00|` +
	`\x00-plugin-opt=mcpu=gfx|\x00--target=(?:amdgcn|nvptx)`
