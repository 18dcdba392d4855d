umprof_find_tests(${CMAKE_CURRENT_SOURCE_DIR})

# The fixes name managed memory, so a build that forbids it does not even compile them. The test
# uses this build's toolkit, and any other that is installed in a usual place.
if(UMPROF_HAVE_CUDA AND NOT UMPROF_NO_MANAGED)
  add_executable(diagnose_print_fixes print_fixes.c)
  target_link_libraries(diagnose_print_fixes PRIVATE umprof_cli)
  add_test(NAME diagnose/fixes
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compile_fixes.py)
  set_tests_properties(diagnose/fixes PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
      "${UMPROF_TEST_ENVIRONMENT};UMPROF_NVCC=${CMAKE_CUDA_COMPILER};UMPROF_PRINT_FIXES=$<TARGET_FILE:diagnose_print_fixes>")
endif()
