umprof_find_tests(${CMAKE_CURRENT_SOURCE_DIR})

if(UMPROF_HAVE_CUDA)
  umprof_unit_test(base occupancy_oracle.c)
  target_link_libraries(base_occupancy_oracle PRIVATE cuda_headers)
endif()
