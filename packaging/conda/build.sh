#!/usr/bin/env bash
set -euo pipefail

# conda-forge names every GPU. Without this list, umprof builds for one of each generation.
unset CUDAARCHS
read -ra options <<<"$CMAKE_ARGS"
[[ -z ${UMPROF_ARCHITECTURES:-} ]] || options+=("-DCMAKE_CUDA_ARCHITECTURES=$UMPROF_ARCHITECTURES")
# As system headers, NVIDIA's give no warnings.
for folder in "$PREFIX"/targets/*/include; do
    export CFLAGS="$CFLAGS -isystem $folder"
done

cmake -S . -B build-conda -G Ninja "${options[@]}" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
    -DCMAKE_BUILD_TYPE=Release -DUMPROF_NO_MANAGED="$UMPROF_NO_MANAGED" -DUMPROF_TESTS=OFF \
    -DUMPROF_STATIC_LIBRARIES=OFF
cmake --build build-conda --target programs --parallel "$CPU_COUNT"
cmake --install build-conda --strip
