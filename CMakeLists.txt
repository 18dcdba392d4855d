cmake_minimum_required(VERSION 3.22)
project(umprof VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Explains why a CUDA program is slow")

option(UMPROF_CUDA "Build the GPU parts if a CUDA toolkit is found" ON)
option(UMPROF_NO_MANAGED "Leave out every use of managed memory" OFF)
set(UMPROF_TESTS ON CACHE STRING "Build the tests: ON (if cmocka is found), REQUIRED or OFF")
option(UMPROF_BENCH "Build the benchmarks and examples" OFF)
option(UMPROF_SANITIZE "Build host code with ASan and UBSan" OFF)
option(UMPROF_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compiler)
include(Dependencies)
include(Cuda)
include(Embed)

# The build tree has the layout of an install, so the programs find each other in both.
set(UMPROF_WORKER_DIR libexec/umprof)
set(UMPROF_INJECTION_DIR lib/umprof)
set(UMPROF_SHARE_DIR share/umprof)

include(Host)
if(UMPROF_HAVE_CUDA)
  umprof_add_folders(kernels src/worker cupti)
endif()

include(Package)

if(UMPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(UMPROF_BENCH)
  file(GLOB benches CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} bench/*)
  umprof_add_folders(${benches})
  if(UMPROF_HAVE_CUDA)
    umprof_add_folders(examples)
  endif()
endif()
