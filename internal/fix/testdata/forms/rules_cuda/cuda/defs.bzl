"""Compiles with the nvcc on PATH, and runs a device link for a library with rdc."""

Archs = provider(fields = ["specs"])

archs_flag = rule(lambda ctx: Archs(specs = ctx.build_setting_value.split(";")), build_setting = config.string(flag = True))

def _nvcc(ctx, mnemonic, name, flags, inputs):
    output = ctx.actions.declare_file(name)
    arguments = flags + [f.path for f in inputs] + ["-o", output.path]
    ctx.actions.run(executable = "nvcc", arguments = arguments, inputs = inputs, outputs = [output], mnemonic = mnemonic, use_default_shell_env = True)
    return output

def _library(ctx):
    specs = ctx.attr.archs or ctx.attr._archs[Archs].specs
    codes = ["-gencode=arch=%s,code=%s" % tuple(spec.split(":")) for spec in specs]
    if not ctx.attr.rdc:
        codes = [code.replace("lto_", "sm_") for code in codes]
    flags = codes + ctx.attr.copts + ["-Xcompiler=" + flag for flag in ctx.attr.host_copts]
    outputs = [_nvcc(ctx, "CudaCompile", ctx.attr.name + ".o", flags + ["-dc" if ctx.attr.rdc else "-c"], ctx.files.srcs)]
    if ctx.attr.rdc:
        lto = ["-dlto"] if "lto_" in codes[0] else []
        outputs.append(_nvcc(ctx, "CudaDeviceLink", ctx.attr.name + "_dlink.o", ["-dlink", "-arch=sm_80"] + lto, list(outputs)))
    return DefaultInfo(files = depset(outputs))

cuda_library = rule(_library, attrs = {
    "srcs": attr.label_list(allow_files = True),
    "rdc": attr.bool(),
    "archs": attr.string_list(),
    "copts": attr.string_list(),
    "host_copts": attr.string_list(),
    "_archs": attr.label(default = "//cuda:archs"),
})
