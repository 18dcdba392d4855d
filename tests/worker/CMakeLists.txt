add_executable(dump-spool dump_spool.c)
target_link_libraries(dump-spool PRIVATE umprof_gpu)
umprof_find_tests(${CMAKE_CURRENT_SOURCE_DIR})
