// Package fatbin reads the device code inside CUDA objects: the container, the cubins
// and the PTX. NVIDIA does not document these layouts; what is relied on
// follows. Anything else is an error, from which callers fall back to what nvlink
// itself reports.
//
// # The fatbin format
//
// Section __nv_relfatbin is little-endian: u32 magic 0xBA55ED50, u16 version, u16 header size, u64 body size, then
// entries. These are the offsets in an entry:
//
//   - 0: u16 kind: 1 PTX, 2 cubin, 8 IR
//   - 4: u32 header size
//   - 8: u64 padded payload size
//   - 16: u32 compressed size
//   - 28: u32 architecture
//   - 40: u64 flags: 0x2000 a raw LZ4 block, 0x8000 zstd, 0x100000 as in sm_90a, 0x200000 as in sm_100f
//   - 56: u64 inflated size
//   - 64 on: for IR, the floating-point flags as text
//
// In a cubin, variables have symbol type 13. In st_other, 0x10 marks a kernel, 0x04 a managed variable, and the top
// three bits give a variable's space: 0x20 global, 0x40 shared, 0x80 constant. .nv.prototype pairs a symbol with a
// string such as #b24il: the result and then the parameters, with v for void, i for 32 bits, l for 64 and bN for N
// bytes. .nv.callgraph is in parts; after the pair (0, −2) come address-taken functions, and after (0, −3) those that
// call indirectly. In the host object, .nvHRKE lists the kernels that it launches. The IR is never opened.
package fatbin
