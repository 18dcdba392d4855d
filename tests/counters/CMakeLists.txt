umprof_unit_test(counters test_metrics.c)
umprof_unit_test(counters test_family.c)
if(NOT UMPROF_HAVE_CUDA)
  return()
endif()

if(EXISTS ${CUPTI_INCLUDE_DIR}/cupti_range_profiler.h)
  include(${PROJECT_SOURCE_DIR}/cupti/counters/shim.cmake)
  umprof_unit_test(counters test_plan.c)
  target_sources(counters_test_plan PRIVATE ${PROJECT_SOURCE_DIR}/cupti/counters/plan.c)
  target_link_libraries(counters_test_plan PRIVATE cuda_headers ${CUPTI_LIBRARY})
  umprof_add_counters(counters_test_plan)
  if(UMPROF_SANITIZE)
    # CUPTI opens its libraries with RTLD_DEEPBIND, which ASan refuses.
    set_tests_properties(counters/plan PROPERTIES DISABLED ON)
  endif()
  umprof_script_test(counters ${CMAKE_CURRENT_SOURCE_DIR}/test_trace.py)
endif()

set(cubin ${CMAKE_CURRENT_BINARY_DIR}/printing.cubin)
add_custom_command(OUTPUT ${cubin} DEPENDS printing.cu
  COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER} -cubin -arch=sm_80 -o ${cubin}
          ${CMAKE_CURRENT_SOURCE_DIR}/printing.cu)
umprof_unit_test(counters test_cubin.c)
target_sources(counters_test_cubin PRIVATE ${PROJECT_SOURCE_DIR}/cupti/cubin.c ${cubin})
target_compile_definitions(counters_test_cubin PRIVATE CUBIN_PATH="${cubin}")

# What tests/gpu/test_counters.py traces.
find_package(Threads REQUIRED)
foreach(name patterns replay)
  add_executable(counters-${name} ${name}.cu)
  target_link_libraries(counters-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# What tests/fixtures/textbook was recorded from. It is built only on request.
add_executable(counters-textbook EXCLUDE_FROM_ALL textbook/main.cu)
