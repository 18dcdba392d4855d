# What a target needs in order to compile the files of this folder.
function(umprof_add_counters target)
  target_include_directories(${target} SYSTEM PRIVATE
                             $<$<COMPILE_LANGUAGE:C>:${PROJECT_SOURCE_DIR}/cupti/counters/shim>)
endfunction()
