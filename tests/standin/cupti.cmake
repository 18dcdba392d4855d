# The stand-in CUPTI and driver, and the real injection library built against them.
function(standin_call_names output header prefix)
  file(STRINGS ${CUPTI_INCLUDE_DIR}/${header} members REGEX "^ +${prefix}[_a-z][A-Za-z0-9_]+ *= *[0-9]+")
  list(TRANSFORM members REPLACE "^ +${prefix}([A-Za-z0-9_]+) *= *([0-9]+).*" "[\\2] = \"\\1\",")
  list(JOIN members "\n" rows)
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}\n")
endfunction()
standin_call_names(runtime_calls.inc cupti_runtime_cbid.h CUPTI_RUNTIME_TRACE_CBID_)
standin_call_names(driver_calls.inc cupti_driver_cbid.h CUPTI_DRIVER_TRACE_CBID_)

# The library's dlopen finds this one, because it is already loaded under that name.
add_library(standin_driver SHARED cupti_driver.c)
target_link_libraries(standin_driver PRIVATE cuda_headers)
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

file(GLOB counter_sources CONFIGURE_DEPENDS cupti_counters*.c)
add_library(standin_cupti SHARED cupti_control.c cupti_delivery.c cupti_feed.c cupti_sampling.c
            cupti_traffic.c ${counter_sources})
target_include_directories(standin_cupti PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(standin_cupti PRIVATE cuda_headers standin_driver umprof_gpu Threads::Threads)

include(${PROJECT_SOURCE_DIR}/cupti/Injection.cmake)
umprof_add_counters(standin_cupti)
umprof_injection(standin PREFIX ${PROJECT_BINARY_DIR}/standin CUPTI standin_cupti
                 CUPTI_SONAME libstandin_cupti.so CUPTI_FOLDER ${CMAKE_CURRENT_BINARY_DIR})
