# Each source is a program, named after the cause that is planted in it.
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example-${name} ${source})
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

# For the source lines in their findings.
foreach(name too-few-threads uncoalesced bank-conflicts)
  target_compile_options(example-${name} PRIVATE -lineinfo)
endforeach()

add_library(example-ptx-only OBJECT startup/ptx_only.cu)
target_link_libraries(example-startup PRIVATE example-ptx-only)
if(CUDAToolkit_VERSION VERSION_LESS 13)
  set_target_properties(example-ptx-only PROPERTIES CUDA_ARCHITECTURES 52-virtual)
else()
  set_target_properties(example-ptx-only PROPERTIES CUDA_ARCHITECTURES 75-virtual)
endif()

target_sources(example-debug-build PRIVATE debug-build/with_debug.cu)
set_source_files_properties(debug-build/with_debug.cu PROPERTIES COMPILE_OPTIONS -G)

add_subdirectory(second)
add_subdirectory(modes)
