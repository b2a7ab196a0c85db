load("@rules_cuda//cuda:defs.bzl", "cuda_library")

cc_library(name = "used", srcs = ["used.c"], linkstatic = True)

cc_library(name = "idle", srcs = ["idle.c"], linkstatic = True)

cc_library(name = "whole", srcs = ["idle.c"], alwayslink = True, linkstatic = True)

cc_binary(
    name = "app",
    srcs = ["main.c"],
    linkopts = select({"//conditions:default": []}),
    deps = [":used", ":idle", ":whole"],
)

cuda_library(name = "flag", srcs = ["k.cu"], rdc = True)

cuda_library(name = "ptx", srcs = ["k.cu"], archs = ["compute_80:compute_80"])

cuda_library(name = "debug", srcs = ["k.cu"], copts = ["-G"])

cuda_library(name = "lto", srcs = ["k.cu"], rdc = True)
