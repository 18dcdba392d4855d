# The C code is apart from the GPU code, so that the tests can link it to their stand-in.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(umprof_worker OBJECT ${sources})
target_link_libraries(umprof_worker PUBLIC umprof_workloads cuda_headers
                      Threads::Threads)

add_executable(umprof-worker gate.cu)
target_link_libraries(umprof-worker PRIVATE umprof_worker umprof_kernels)
set_target_properties(umprof-worker PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UMPROF_WORKER_DIR})
install(TARGETS umprof-worker RUNTIME DESTINATION ${UMPROF_WORKER_DIR})
