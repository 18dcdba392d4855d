#include "diagnose/fixes.h"

/* CUDA 13 takes a location and flags where CUDA 12 takes a device and a stream, so with these
 * declarations one call, ending in 0, is right for both. */
#define GPU_LOCATION                                          \
    "#if CUDART_VERSION >= 13000\n"                           \
    "cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};\n" \
    "#else\n"                                                 \
    "int gpu = 0;\n"                                          \
    "#endif\n"
#define CPU_LOCATION                                        \
    "#if CUDART_VERSION >= 13000\n"                         \
    "cudaMemLocation cpu = {cudaMemLocationTypeHost, 0};\n" \
    "#else\n"                                               \
    "int cpu = cudaCpuDeviceId;\n"                          \
    "#endif\n"

const struct fix_code fixes[FIX_COUNT] = {
    [FIX_PREFETCH] = {IN_HOST_FUNCTION, GPU_LOCATION
                      "cudaMemPrefetchAsync(x, bytes, gpu, 0);  // each array, before the launch\n"
                      "cudaMemPrefetchAsync(y, bytes, gpu, 0);"},
    [FIX_UNSHARE] = {IN_HOST_FUNCTION,
                     "cudaMalloc(&d_flag, sizeof(int));  // not managed: both sides use it\n"
                     "kernel<<<blocks, threads>>>(n, x, y);\n"
                     "cudaMemcpy(&flag, d_flag, sizeof(int), cudaMemcpyDeviceToHost);"},
    [FIX_PREFETCH_BACK] = {IN_HOST_FUNCTION, CPU_LOCATION
                           "cudaMemPrefetchAsync(y, bytes, cpu, 0);  // only the results\n"
                           "cudaDeviceSynchronize();"},
    [FIX_PREFETCH_CHUNKS] = {IN_HOST_FUNCTION, GPU_LOCATION
                             "for (int at = 0; at < n; at += chunk) {  // a chunk fits in the GPU\n"
                             "    int count = min(chunk, n - at);\n"
                             "    cudaMemPrefetchAsync(x + at, count * sizeof *x, gpu, 0);\n"
                             "    cudaMemPrefetchAsync(y + at, count * sizeof *y, gpu, 0);\n"
                             "    kernel<<<blocks, threads>>>(count, x + at, y + at);\n"
                             "}"},
    [FIX_PREFER_GPU] = {IN_HOST_FUNCTION, GPU_LOCATION
                        "cudaMemAdvise(x, bytes, cudaMemAdviseSetPreferredLocation, gpu);\n"
                        "cudaMemPrefetchAsync(x, bytes, gpu, 0);"},
    [FIX_DEVICE_MEMORY] = {IN_HOST_FUNCTION,
                           "cudaMalloc(&d_x, bytes);\n"
                           "cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);  // once\n"
                           "kernel<<<blocks, threads>>>(n, d_x, d_y);"},
    [FIX_PINNED] = {IN_HOST_FUNCTION,
                    "cudaMallocHost(&x, bytes);  // in place of malloc or new\n"
                    "cudaMemcpyAsync(d_x, x, bytes, cudaMemcpyHostToDevice, stream);"},
    [FIX_KEEP_RESIDENT] = {IN_HOST_FUNCTION,
                           "cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);  // once\n"
                           "for (int step = 0; step < steps; step++)\n"
                           "    kernel<<<blocks, threads>>>(n, d_x, d_y);\n"
                           "cudaMemcpy(y, d_y, bytes, cudaMemcpyDeviceToHost);  // once"},
    [FIX_ONE_COPY] = {IN_HOST_FUNCTION,
                      "cudaMallocHost(&x, bytes);  // pack the pieces into this buffer\n"
                      "cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);"},
    [FIX_FUSE] = {IN_KERNEL, "float sum = x[i] + y[i];    // what one kernel would write\n"
                             "y[i] = fmaxf(sum, 0.0f);    // and the next would read back"},
    [FIX_GRAPH] =
        {IN_HOST_FUNCTION,
         "cudaGraph_t graph;\n"
         "cudaGraphExec_t batch;\n"
         "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);  // a created stream\n"
         "for (int step = 0; step < steps; step++)\n"
         "    kernel<<<blocks, threads, 0, stream>>>(n, x, y);\n"
         "cudaStreamEndCapture(stream, &graph);\n"
         "cudaGraphInstantiate(&batch, graph, 0);\n"
         "cudaGraphLaunch(batch, stream);  // as often as needed"},
    [FIX_WARM_UP] = {IN_HOST_FUNCTION,
                     "kernel<<<1, threads>>>(0, x, y);  // no elements: only loads the kernel\n"
                     "cudaDeviceSynchronize();\n"
                     "cudaEventRecord(start);"},
    [FIX_FULL_GRID] = {IN_HOST_FUNCTION,
                       "// In the kernel: i = blockIdx.x * blockDim.x + threadIdx.x, and any loop\n"
                       "// steps by blockDim.x * gridDim.x.\n"
                       "kernel<<<(n + 255) / 256, 256>>>(n, x, y);"},
    [FIX_GRID_STRIDE] = {IN_KERNEL, "int first = blockIdx.x * blockDim.x + threadIdx.x;\n"
                                    "for (int i = first; i < n; i += blockDim.x * gridDim.x)\n"
                                    "    y[i] = x[i] + y[i];"},
    [FIX_LAUNCH_BOUNDS] =
        {AT_FILE_SCOPE,
         "// At most 256 threads a block, and registers for 4 blocks on an SM.\n"
         "__global__ void __launch_bounds__(256, 4) kernel(int n, float *x, float *y);"},
    [FIX_BLOCK_BY_OCCUPANCY] =
        {IN_HOST_FUNCTION,
         "cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel, shared_bytes);\n"
         "kernel<<<(n + threads - 1) / threads, threads, shared_bytes>>>(n, x, y);"},
    [FIX_WHOLE_WARPS] = {IN_HOST_FUNCTION,
                         "threads = 256;  // any multiple of 32 from 128 up\n"
                         "kernel<<<(n + threads - 1) / threads, threads>>>(n, x, y);"},
    [FIX_WHOLE_WAVES] =
        {IN_HOST_FUNCTION,
         "int sms, per_sm;\n"
         "cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);\n"
         "cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, kernel, threads, shared_bytes);\n"
         "kernel<<<sms * per_sm, threads, shared_bytes>>>(n, x, y);  // with a grid-stride loop"},
    [FIX_COALESCE] =
        {IN_KERNEL,
         "int column = blockIdx.x * blockDim.x + threadIdx.x;  // threadIdx.x runs along a row\n"
         "int row = blockIdx.y * blockDim.y + threadIdx.y;\n"
         "y[row * width + column] += x[row * width + column];"},
    [FIX_PAD_TILE] = {IN_KERNEL,
                      "__shared__ float tile[32][32 + 1];  // a column now spans all 32 banks\n"
                      "tile[threadIdx.x][threadIdx.y] = x[i];"},
    [FIX_REDUCE_FIRST] = {IN_KERNEL, "float sum = i < n ? x[i] : 0.0f;\n"
                                     "for (int step = 16; step > 0; step /= 2)\n"
                                     "    sum += __shfl_down_sync(0xffffffff, sum, step);\n"
                                     "if (threadIdx.x % 32 == 0)\n"
                                     "    atomicAdd(y, sum);  // one for each warp"},
    [FIX_CHECK_LAUNCH] = {IN_HOST_FUNCTION,
                          "kernel<<<(n + 255) / 256, 256>>>(n, x, y);\n"
                          "cudaError_t status = cudaGetLastError();  // the launch\n"
                          "if (status == cudaSuccess)\n"
                          "    status = cudaDeviceSynchronize();     // the run\n"
                          "if (status != cudaSuccess)\n"
                          "    fprintf(stderr, \"kernel: %s\\n\", cudaGetErrorString(status));"},
};
