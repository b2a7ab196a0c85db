project('p', 'c', 'cpp', 'cuda', default_options: ['b_lto=true'])
add_project_arguments('-ffunction-sections', language: 'c')
used = static_library('used', 'used.c')
executable('app', 'main.c', link_with: used, override_options: ['b_lto_mode=thin'])

rdc = ['-rdc=true']
no_debug = ['buildtype=custom', 'optimization=plain']
static_library('flag', 'k.cu', cuda_args: '-rdc=true')
foreach name : ['property']
  static_library(name, 'k.cu', cuda_args: rdc)
endforeach
static_library('ptx', 'k.cu', cuda_args: ['-gencode=arch=compute_80,code=compute_80'])
static_library('debug', 'k.cu', cuda_args: ['-lineinfo'], override_options: no_debug)
static_library('lto', 'k.cu', cuda_args: [rdc, '-dlto', '-arch=sm_80'], override_options: no_debug)
executable('gpu', 'gpu.cu', cuda_args: [rdc, '-dlto', '-arch=sm_80'], override_options: no_debug,
  link_args: ['-dlto', '-arch=sm_80'])
