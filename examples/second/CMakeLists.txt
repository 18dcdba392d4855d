# A second, unlike program for each of these causes, written without sight of the rules.
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(second-${name} ${source})
  set_target_properties(second-${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

target_sources(second-debug-build PRIVATE debug-build/debug.cu)
set_source_files_properties(debug-build/debug.cu PROPERTIES COMPILE_OPTIONS -G)
