# A package is built for each CUDA version. Choose one with --variant cuda_version=12.9.
cuda_version: ["12.9", "13.0"]
no_managed: ["OFF"]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
# The C library of RHEL 8, which many clusters run.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
