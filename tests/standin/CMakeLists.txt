# A second prefix, BUILD/standin, whose worker and injection library run without a GPU. See
# standin.h. Nothing here is installed.
if(NOT UMPROF_HAVE_CUDA)
  return()
endif()
include(cupti.cmake)
set(prefix ${PROJECT_BINARY_DIR}/standin)

# The worker's dlopen finds this one, because it is already loaded under that name.
add_library(standin_nvml SHARED nvml.c)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)

add_library(standin_runtime OBJECT api.c devices.c kernels.c managed.c memory.c pages.c
            streams.c switches.c time.c)
target_link_libraries(standin_runtime PUBLIC umprof_workloads cuda_headers standin_cupti)

# The umprof that belongs to a prefix is a copy, as it finds its parts from its own real path.
function(standin_prefix target prefix worker_objects)
  add_executable(${target})
  target_link_libraries(${target} PRIVATE ${worker_objects} standin_runtime -Wl,--no-as-needed
                        standin_nvml)
  foreach(function job_run_cpu machine_available_bytes machine_cpu_count monotonic_ns request_parse)
    target_link_options(${target} PRIVATE LINKER:--wrap=${function})
  endforeach()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME umprof-worker
                        RUNTIME_OUTPUT_DIRECTORY ${prefix}/${UMPROF_WORKER_DIR})
  add_custom_command(OUTPUT ${prefix}/bin/umprof
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:umprof> ${prefix}/bin/umprof DEPENDS umprof)
  add_custom_target(${target}_prefix ALL DEPENDS ${prefix}/bin/umprof)
  add_dependencies(${target}_prefix ${target} standin_inject standin_collect)
  file(MAKE_DIRECTORY ${prefix})
  file(CREATE_LINK ../share ${prefix}/share SYMBOLIC)
endfunction()

standin_prefix(standin_worker ${prefix} umprof_worker)

# The worker as the no-managed preset compiles it, so that every build tests that preset.
get_target_property(sources umprof_worker SOURCES)
add_library(standin_no_managed_objects OBJECT ${sources})
target_link_libraries(standin_no_managed_objects PUBLIC umprof_workloads cuda_headers)
target_compile_options(standin_no_managed_objects PRIVATE -UUMPROF_NO_MANAGED -DUMPROF_NO_MANAGED=1)
standin_prefix(standin_no_managed ${prefix}-no-managed standin_no_managed_objects)
file(CREATE_LINK ../standin/lib ${prefix}-no-managed/lib SYMBOLIC)
