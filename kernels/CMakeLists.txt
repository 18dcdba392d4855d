# umprof_workloads is the CPU half of the workloads, and umprof_kernels the GPU half.
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(umprof_workloads STATIC ${sources})
target_link_libraries(umprof_workloads PUBLIC umprof_catalog Threads::Threads)
# These loops are the CPU's side of every comparison, so they are optimised in any build type.
# They handle floats and integers alike as 32-bit words.
target_compile_options(umprof_workloads PRIVATE -O3 -fno-strict-aliasing)

file(GLOB sources CONFIGURE_DEPENDS *.cu)
set(nested ${CMAKE_CURRENT_SOURCE_DIR}/nested_sum.cu)
list(REMOVE_ITEM sources ${nested})
add_library(umprof_kernels STATIC ${sources})

# Dynamic parallelism needs relocatable device code, which is linked here once and for all.
add_library(umprof_nested STATIC ${nested})
set_target_properties(umprof_nested PROPERTIES CUDA_SEPARABLE_COMPILATION ON
                      CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_link_libraries(umprof_kernels PUBLIC umprof_workloads cuda_headers PRIVATE umprof_nested)
