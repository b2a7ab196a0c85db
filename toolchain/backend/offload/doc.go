// Package offload is the back end of the device links that a compiler driver runs inside its link command: HIP's,
// OpenMP's and CUDA's under clang, and those of GCC and SYCL.
//
// Its stage is the user's own command. Under clang, a script stands in for the host linker and keeps the object
// that holds the linked device code. The other drivers link the program too, and only their device tools are timed.
//
// # What clang does
//
//   - old, the default for HIP: For each architecture: the bundler on each input, and lld, which does the device work.
//     Then the bundler, the assembler and the host linker.
//
//   - new, clang 22: clang-linker-wrapper; for each architecture clang and ld.lld, which does the device work; the
//     bundler, and the host linker.
//
//   - new, clang 19: The wrapper itself, which ignores lld's options for LTO.
//
//   - new, for CUDA: The wrapper, clang-nvlink-wrapper and nvlink, which do the device work, and fatbinary.
//
//   - It takes the device code of every member, even one that the host linker leaves out. It keeps every kernel, and
//     drops the functions that none reaches.
//
//   - The new driver links the architectures that its objects have. It looks into an archive only for those and, in
//     clang 22, for those that --offload-arch names. If all device code is in archives it may link none, and succeed;
//     linkbisect warns.
//
//   - LTO inlines across libraries, so two can be cheap alone and slow together. OpenMP's runtime starts a parallel
//     region through a pointer, and clang 19 may then copy every region of the link into each kernel, with no call
//     between their libraries.
//
// # How a subset links
//
// --noinhibit-exec lets lld leave device symbols undefined. A stub would be inlined, and take its caller's work with
// it.
//
// One generated module joins every subset. It takes the address of each function that the real link compiled for
// another member, so a library of functions costs what it did there. It also makes the empty link run a device link,
// which puts the start of the tools and OpenMP's device runtime into fixed.
//
// After each trial the output is read. One that lacks an architecture, or a kernel that the real link keeps, counts as
// failed.
//
// # Inlined pairs
//
// The survey has the inliner say which function it puts into which. The sizes of their IR then tell how much of each
// timed function came from another library. That part of its time belongs to the pair: the fit starts from it, and a
// link of the two tests it. Code that several libraries hold, such as a template's, counts as its caller's.
package offload
