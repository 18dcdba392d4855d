include(Injection.cmake)

add_library(cupti_library INTERFACE)
target_link_libraries(cupti_library INTERFACE ${CUPTI_LIBRARY})
get_filename_component(cupti_folder ${CUPTI_LIBRARY} DIRECTORY)
umprof_injection(umprof PREFIX ${PROJECT_BINARY_DIR} CUPTI cupti_library
                 CUPTI_SONAME libcupti.so.${CUDAToolkit_VERSION_MAJOR} CUPTI_FOLDER ${cupti_folder})
