/* The numbers on which a kernel and the CPU side of its workload must agree. */
#ifndef UMPROF_KERNELS_CATALOG_SHAPES_H
#define UMPROF_KERNELS_CATALOG_SHAPES_H

#define WARP_LANES 32
#define VECTOR_ELEMENTS 4 /* in the 16 bytes that a thread can move at once */

/* The threads of a block of the tuned add that move data: all but every fourth warp. */
#define ADD_MOVERS(threads) ((threads) - (threads) / (4 * WARP_LANES) * WARP_LANES)
#define SUM_VECTORS 4 /* that a thread of the tuned sum has in flight */

#define PAGE_ELEMENTS 16384 /* 64 KB, the least that the driver migrates on a fault */
#define TILE_SIDE 32        /* of a transposed tile */

/* The workload `shared` sums WINDOW words of a table, from any of WINDOW_STARTS places. */
#define WINDOW 64
#define WINDOW_STARTS 1024
#define WINDOW_TABLE (WINDOW_STARTS + WINDOW)

/* A sum's scratch array is SUM_HEADER words and then one for each block. The header holds the count
 * of finished blocks, and from SUM_FINISH_AT the sums of the launch that adds up those of blocks.
 */
#define SUM_FINISH_AT 4
#define SUM_FINISH_BLOCKS 252
#define SUM_HEADER (SUM_FINISH_AT + SUM_FINISH_BLOCKS)

#define NESTED_FOLD 4 /* by which each launch of the nested sum shrinks the data */

#endif
