"""A device link in the shape that rules_cuda has under Clang, and a library of generated sources."""

def _bare_device_link(ctx):
    bin = ctx.var["nvcc"].removesuffix("nvcc")
    outputs = []

    # Only the first of the two is ever asked for.
    for folder in ["_dlink_pic", "_dlink"]:
        cubin, listed, fatbin, source, output = [ctx.actions.declare_file(folder + "/" + name) for name in ["k.cubin", "k.h", "fatbin.h", "k.cu", "k.pic.o"]]
        ctx.actions.run(
            executable = bin + "nvlink",
            arguments = ["--arch=sm_80", "--register-link-binaries=" + listed.path, "--output-file=" + cubin.path] + [f.path for f in ctx.files.srcs],
            inputs = ctx.files.srcs,
            outputs = [cubin, listed],
            mnemonic = "nvlink",
        )
        ctx.actions.run(
            executable = bin + "fatbinary",
            arguments = ["-64", "--link", "--embedded-fatbin=" + fatbin.path, "--image3=kind=elf,sm=80,file=" + cubin.path],
            inputs = [cubin],
            outputs = [fatbin],
            mnemonic = "fatbinary",
        )
        ctx.actions.write(source, "\n".join([
            "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__",
            "#define __NV_EXTRA_INITIALIZATION",
            "#define __NV_EXTRA_FINALIZATION",
            '#define FATBINFILE "%s"' % fatbin.path,
            '#define REGISTERLINKBINARYFILE "%s"' % listed.path,
            '#include "%scrt/link.stub"' % bin,
        ]))
        ctx.actions.run(
            executable = bin + "nvcc",
            arguments = ["-c", "-x", "c++", "-I.", "-Xcompiler", "-fPIC", source.path, "-o", output.path],
            inputs = [source, fatbin, listed],
            outputs = [output],
            mnemonic = "CudaCompile",
            progress_message = "Compiling " + source.path,
            use_default_shell_env = True,
        )
        outputs.append(output)
    return [DefaultInfo(files = depset(outputs[:1]))]

def _source_tree(ctx):
    tree = ctx.actions.declare_directory(ctx.label.name + ".c")
    ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [tree], command = "cp %s %s" % (" ".join([f.path for f in ctx.files.srcs]), tree.path))
    return [DefaultInfo(files = depset([tree]))]

bare_device_link = rule(_bare_device_link, attrs = {"srcs": attr.label_list()})
source_tree = rule(_source_tree, attrs = {"srcs": attr.label_list(allow_files = True)})
