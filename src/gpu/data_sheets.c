#include "gpu/data_sheets.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define LONGEST_GPU_NAME 256 /* as in cudaDeviceProp */
#define GIGA 1e9
/* One direction of sixteen lanes, in GB/s. */
#define PCIE2 8.0
#define PCIE3 15.75
#define PCIE4 31.5
#define PCIE5 63.0
#define EIGHT_LANES 0.5
/* One direction of NVLink-C2C, between a Grace CPU and its GPU. */
#define C2C 450.0
/* One name stands for several figures, as for a V100's link: PCIe on x86, NVLink on POWER. */
#define VARIES NAN
#define SMS_VARY 0

struct known_gpu {
    const char *name;
    int cc, sm_count; /* cc 75 is compute capability 7.5 */
    double memory, link;
};

/* Published figures. The first match wins, so longer names come first. Where a card was also sold
 * with other memory under the same name (RTX 3060, 3060 Ti, 3080), these are the first model's. */
static const struct known_gpu known_gpus[] = {
    {"K20m", 35, 13, 208, PCIE2},
    {"K20c", 35, 13, 208, PCIE2},
    {"K20Xm", 35, 14, 250, PCIE2},
    {"K40m", 35, 15, 288, PCIE3},
    {"K40c", 35, 15, 288, PCIE3},
    {"K80", 37, 13, 240, PCIE3},
    {"M40", 52, 24, 288, PCIE3},
    {"M60", 52, 16, 160, PCIE3},
    {"GTX 750 Ti", 50, 5, 86, PCIE3},
    {"GTX 960", 52, 8, 112, PCIE3},
    {"GTX 970", 52, 13, 224, PCIE3},
    {"GTX 980 Ti", 52, 22, 336, PCIE3},
    {"GTX 980", 52, 16, 224, PCIE3},
    {"GTX TITAN X", 52, 24, 336, PCIE3},
    {"P100-PCIE-12GB", 60, 56, 549, PCIE3},
    {"P100-PCIE", 60, 56, 732, PCIE3},
    {"P100-SXM2", 60, 56, 732, VARIES},
    {"P40", 61, 30, 346, PCIE3},
    {"P4", 61, 20, 192, PCIE3},
    {"GTX 1050 Ti", 61, 6, 112, PCIE3},
    {"GTX 1060 3GB", 61, 9, 192, PCIE3},
    {"GTX 1060", 61, 10, 192, PCIE3},
    {"GTX 1070 Ti", 61, 19, 256, PCIE3},
    {"GTX 1070", 61, 15, 256, PCIE3},
    {"GTX 1080 Ti", 61, 28, 484, PCIE3},
    {"GTX 1080", 61, 20, 320, PCIE3},
    {"TITAN X (Pascal)", 61, 28, 480, PCIE3},
    {"TITAN Xp", 61, 30, 548, PCIE3},
    {"TITAN V", 70, 80, 653, PCIE3},
    {"V100S", 70, 80, 1134, PCIE3},
    {"V100-PCIE", 70, 80, 900, PCIE3},
    {"V100", 70, 80, 900, VARIES},
    {"T4", 75, 40, 320, PCIE3},
    {"GTX 1660 Ti", 75, 24, 288, PCIE3},
    {"RTX 2060", 75, 30, 336, PCIE3},
    {"RTX 2070", 75, 36, 448, PCIE3},
    {"RTX 2080 Ti", 75, 68, 616, PCIE3},
    {"RTX 2080", 75, 46, 448, PCIE3},
    {"TITAN RTX", 75, 72, 672, PCIE3},
    {"A100-SXM4-80GB", 80, 108, 2039, PCIE4},
    {"A100 80GB", 80, 108, 1935, PCIE4},
    {"A100-SXM4-40GB", 80, 108, 1555, PCIE4},
    {"A100-PCIE-40GB", 80, 108, 1555, PCIE4},
    {"A30", 80, 56, 933, PCIE4},
    {"A10G", 86, 80, 600, PCIE4},
    {"A10", 86, 72, 600, PCIE4},
    {"A40", 86, 84, 696, PCIE4},
    {"RTX A6000", 86, 84, 768, PCIE4},
    {"RTX 3050", 86, SMS_VARY, VARIES, EIGHT_LANES *PCIE4},
    {"RTX 3060 Ti", 86, 38, 448, PCIE4},
    {"RTX 3060", 86, 28, 360, PCIE4},
    {"RTX 3070 Ti", 86, 48, 608, PCIE4},
    {"RTX 3070", 86, 46, 448, PCIE4},
    {"RTX 3080 Ti", 86, 80, 912, PCIE4},
    {"RTX 3080", 86, 68, 760, PCIE4},
    {"RTX 3090 Ti", 86, 84, 1008, PCIE4},
    {"RTX 3090", 86, 82, 936, PCIE4},
    {"L4", 89, 58, 300, PCIE4},
    {"L40S", 89, 142, 864, PCIE4},
    {"L40", 89, 142, 864, PCIE4},
    {"RTX 6000 Ada", 89, 142, 960, PCIE4},
    {"RTX 4060 Ti", 89, 34, 288, EIGHT_LANES *PCIE4},
    {"RTX 4060", 89, 24, 272, EIGHT_LANES *PCIE4},
    {"RTX 4070 Ti SUPER", 89, 66, 672, PCIE4},
    {"RTX 4070 Ti", 89, 60, 504, PCIE4},
    {"RTX 4070 SUPER", 89, 56, 504, PCIE4},
    {"RTX 4070", 89, 46, 504, PCIE4},
    {"RTX 4080 SUPER", 89, 80, 736, PCIE4},
    {"RTX 4080", 89, 76, 717, PCIE4},
    {"RTX 4090 D", 89, 114, 1008, PCIE4},
    {"RTX 4090", 89, 128, 1008, PCIE4},
    {"H100 PCIe", 90, 114, 2000, PCIE5},
    {"H100 NVL", 90, 132, 3900, PCIE5},
    {"H100 80GB HBM3", 90, 132, 3350, PCIE5},
    {"H200", 90, 132, 4800, PCIE5},
    {"GH200 144G", 90, 132, 4900, C2C},
    {"GH200", 90, 132, 4000, C2C},
    {"B200", 100, 148, 7700, PCIE5},
    {"GB200", 100, 152, 8000, C2C},
    {"RTX 5050", 120, 20, 320, EIGHT_LANES *PCIE5},
    {"RTX 5060 Ti", 120, 36, 448, EIGHT_LANES *PCIE5},
    {"RTX 5060", 120, 30, 448, EIGHT_LANES *PCIE5},
    {"RTX 5070 Ti", 120, 70, 896, PCIE5},
    {"RTX 5070", 120, 48, 672, PCIE5},
    {"RTX 5080", 120, 84, 960, PCIE5},
    {"RTX 5090", 120, 170, 1792, PCIE5},
};

/* Words that make a known name that of another product, or of a part of one. */
static const char *const other_products[] = {"Ti", "SUPER", "Laptop", "Max-Q", "Mobile", "MIG"};

/* Whether `words` occurs in `text` with no letter or digit on either side. */
static bool has_words(const char *text, const char *words)
{
    size_t length = strlen(words);
    for (const char *at = text; (at = strcasestr(at, words)); at++) {
        bool starts = at == text || !isalnum((unsigned char)at[-1]);
        if (starts && !isalnum((unsigned char)at[length]))
            return true;
    }
    return false;
}

static const struct known_gpu *search_gpus(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_gpus); i++) {
        if (!has_words(name, known_gpus[i].name))
            continue;
        for (size_t j = 0; j < COUNT_OF(other_products); j++) {
            if (has_words(name, other_products[j]) &&
                !has_words(known_gpus[i].name, other_products[j]))
                return NULL;
        }
        return &known_gpus[i];
    }
    return NULL;
}

/* Every point and kernel of a run asks for the same name. */
static const struct known_gpu *find_gpu(const char *name)
{
    static _Thread_local char last_name[LONGEST_GPU_NAME];
    static _Thread_local const struct known_gpu *last;
    if (!name)
        return NULL;
    if (strcmp(name, last_name) != 0) {
        snprintf(last_name, sizeof last_name, "%s", name);
        last = search_gpus(last_name);
    }
    return last;
}

struct device device_with_limits(const struct device *device)
{
    struct device filled = device ? *device : device_blank();
    const struct known_gpu *gpu = find_gpu(filled.name);
    if (!gpu)
        return filled;
    if (!known(filled.cc_major)) {
        filled.cc_major = gpu->cc / 10;
        filled.cc_minor = gpu->cc % 10;
    }
    if (!known(filled.sm_count) && gpu->sm_count != SMS_VARY)
        filled.sm_count = gpu->sm_count;
    if (isnan(filled.peak_bandwidth))
        filled.peak_bandwidth = gpu->memory * GIGA;
    /* An importer may have worked out the PCIe figure of a GPU whose data goes another way. */
    if (isnan(filled.link_bandwidth) || gpu->link == C2C)
        filled.link_bandwidth = gpu->link * GIGA;
    return filled;
}

enum link_source link_source_of(const struct device *device)
{
    double link = device_with_limits(device).link_bandwidth;
    if (isnan(link))
        return LINK_UNKNOWN;
    return device && link == device->link_bandwidth ? LINK_REPORTED : LINK_PUBLISHED;
}
