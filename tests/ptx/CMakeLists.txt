if(NOT UMPROF_HAVE_CUDA)
  return()
endif()
umprof_find_tests(${CMAKE_CURRENT_SOURCE_DIR})

set(nvcc ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER})
set(source ${CMAKE_CURRENT_SOURCE_DIR}/costs.cu)
add_custom_command(OUTPUT lines.ptx plain.ptx lines.cubin apart.cubin debug.fatbin whole.fatbin older.fatbin bare.fatbin
  COMMAND ${nvcc} -arch=sm_80 -lineinfo -ptx -o lines.ptx ${source}
  COMMAND ${nvcc} -arch=sm_80 -lineinfo -cubin -o lines.cubin lines.ptx
  COMMAND ${nvcc} -arch=sm_80 -rdc=true -lineinfo -cubin -o unlinked.cubin ${source}
  COMMAND ${nvcc} -arch=sm_80 -dlink -cubin -o apart.cubin unlinked.cubin
  COMMAND ${nvcc} -arch=sm_80 -ptx -o plain.ptx ${source}
  COMMAND ${nvcc} -arch=compute_80 -G -fatbin -o debug.fatbin ${source}
  COMMAND ${nvcc} -arch=sm_80 -maxrregcount 40 -Xfatbin -compress-all -fatbin -o whole.fatbin plain.ptx
  COMMAND ${nvcc} -arch=compute_80 -code=sm_90,compute_80 -fatbin -o older.fatbin plain.ptx
  COMMAND ${nvcc} -arch=compute_80 -code=sm_80 -fatbin -o bare.fatbin plain.ptx
  DEPENDS ${source} VERBATIM)
add_custom_command(OUTPUT loops.ptx DEPENDS loops.cu VERBATIM
  COMMAND ${nvcc} -arch=sm_80 -lineinfo -ptx -o loops.ptx ${CMAKE_CURRENT_SOURCE_DIR}/loops.cu)
add_custom_target(ptx_images ALL DEPENDS lines.ptx loops.ptx)
get_filename_component(tools ${CMAKE_CUDA_COMPILER} DIRECTORY)
foreach(test ptx_test_changes ptx_test_constants ptx_test_merging ptx_test_sharing)
  target_compile_definitions(${test} PRIVATE PTXAS="${tools}/ptxas")
endforeach()

# The stand-in driver of tests/experiment, with a call that loads code.
add_library(ptx_driver SHARED driver.c $<TARGET_OBJECTS:experiment_driver>)
target_link_libraries(ptx_driver PRIVATE cuda_headers umprof_gpu)
set_target_properties(ptx_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
add_executable(ptx_program program.c)
target_link_libraries(ptx_program PRIVATE ptx_driver -Wl,--no-as-needed standin_cupti cuda_headers)
set_target_properties(ptx_program PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "${CMAKE_CURRENT_BINARY_DIR};${PROJECT_BINARY_DIR}/tests/standin")

# For tests/gpu/test_ptx_fixes.py: one source, built with its faults and without them.
if(UMPROF_BENCH)
  foreach(build written mended debug)
    add_executable(slow_${build} slow.cu)
  endforeach()
  target_compile_options(slow_written PRIVATE -lineinfo)
  target_compile_options(slow_mended PRIVATE -lineinfo --use_fast_math -DMENDED)
  target_compile_options(slow_debug PRIVATE -G)
  add_executable(run_loops run_loops.c)
  target_link_libraries(run_loops PRIVATE umprof_experiments cuda_headers ${CMAKE_DL_LIBS})
  add_executable(slow_capped slow.cu)
  target_compile_options(slow_capped PRIVATE -maxrregcount=32)
endif()
