include(Injection.cmake)

add_library(cupti_library INTERFACE)
target_link_libraries(cupti_library INTERFACE ${CUPTI_LIBRARY})
get_filename_component(cupti_folder ${CUPTI_LIBRARY} DIRECTORY)
umprof_injection(umprof PREFIX ${PROJECT_BINARY_DIR} CUPTI cupti_library
                 CUPTI_SONAME libcupti.so.${CUDAToolkit_VERSION_MAJOR} CUPTI_FOLDER ${cupti_folder})

# For `umprof selftest`.
add_executable(umprof-sample alter/sample/sample.cu)
set_target_properties(umprof-sample PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UMPROF_WORKER_DIR})
add_dependencies(umprof_alter umprof-sample)
install(TARGETS umprof-sample RUNTIME DESTINATION ${UMPROF_WORKER_DIR})
