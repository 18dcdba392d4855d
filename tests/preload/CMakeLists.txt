if(NOT UMPROF_HAVE_CUDA)
  return()
endif()
umprof_find_tests(${CMAKE_CURRENT_SOURCE_DIR})

add_library(preload_driver SHARED driver.c)
target_link_libraries(preload_driver PRIVATE cuda_headers ${CMAKE_DL_LIBS})
target_link_options(preload_driver PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(preload_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(preload_program program.c ${PROJECT_SOURCE_DIR}/cupti/alter/hooks.c)
target_link_libraries(preload_program PRIVATE preload_driver cuda_headers ${CMAKE_DL_LIBS})
add_executable(preload_seeded seeded.cu)
