// Package nvlink is the back end of CUDA's device link, whether nvcc runs it or the build does.
//
// What follows holds for CUDA 12.0 to 13.2.
//
// # What nvlink does
//
//   - It loads every member with relocatable device code, used or not. Its output refers to each one's __fatbinwrap_*,
//     which pulls them all into the host link.
//   - An undefined device symbol is fatal, and no option lifts that without changing the work.
//   - It drops device functions that no kernel reaches, and kernels and variables that no host code uses. One input
//     without relocatable device code, even a member of an archive found by -l, turns the second off.
//   - It takes machine code of the target's major number that is not newer. Code with an a suits only its own number,
//     and from CUDA 13 only a target with an a. Before 13, each system on a chip (sm_53, 62, 72, 87, 101) is a family
//     by itself. With no such code it assembles the member's PTX; with none of that, it leaves the code out, and
//     linkbisect warns.
//   - It takes no object after libcudadevrt.a, where that is given by its path.
//   - It fails on thin archives, ignores shared libraries, and silently leaves out a module that a device-link object
//     among its inputs covers.
//   - Under whole-program LTO, ptxas clones every address-taken function into each kernel that uses the address of
//     any. Virtual functions count as address-taken. A kernel uses one if it, or a function that it calls, takes an
//     address, reads a variable that is initialised with one, constructs an object with virtual functions, or makes an
//     indirect call. It need call none of them, and their types need not match. Copying a pointer that it is given, or
//     calling a member that is not virtual, is no such use. The cost is then kernels of one library times functions of
//     another, with no reference between them. The clones stand in the output as $kernel$function, which is how the
//     survey knows the pairs. A compile without -rdc clones in the same way, within its one source.
//   - One module without IR makes LTO partial, which ends that cloning.
//
// # How a subset links
//
// One generated module of stubs joins every trial of a subset. It is CUDA source, which the link's own nvcc compiles
// once for each device link, and again for each library that is taken apart.
//
//   - a weak definition of each symbol that one library needs from another: The real definition replaces it wherever
//     its library is present. Prototypes and variables' sizes match the real ones.
//   - root kernels that call the live ones: A library of device functions still costs what it did in the real link.
//   - host references to kernels: Kernels that are launched only from another library are kept.
//
// Where the real link has an input without device code, every trial has one empty object in the place of all such.
//
// The module is in the empty link too, so its cost is part of fixed. Under whole-program LTO it is itself IR, with the
// members' floating-point flags; under partial LTO it is the module without IR that keeps every trial partial.
// Whole-program LTO compiles a function again for each caller, so there the roots are left out, and the cost is fitted
// to the pair of libraries and split between them.
//
// After each trial the output is read: a trial that lost a module or a live kernel counts as failed.
//
// The symbols of a member that holds only IR come from nvlink -emit-ptx, which the survey runs once on each, with no
// optimisation. No stub can stand for a kernel that is launched from device code. Its library joins the subset, the
// fit takes out the cost of what was added, and the launching library is not taken apart into members. The same is
// done, for one trial, if nvlink refuses a stub or misses a symbol.
//
// A cubin's bytes are sorted into code, line information (.debug_line, .nv_debug_line_sass and the PTX text that
// -lineinfo keeps), the other debug sections of -G, and variables' values. Device code in .nv_fatbin is in no device
// link; the host link copies it, and its rows give it by architecture.
package nvlink
