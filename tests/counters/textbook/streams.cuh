/* Streams. */
KERNEL saxpy(ARGS)
{
    out[INDEX] += 2 * in[INDEX];
}
KERNEL copy_scalar(ARGS)
{
    out[INDEX] = in[INDEX];
}
KERNEL copy_vector(ARGS)
{
    ((float4 *)out)[INDEX] = ((const float4 *)in)[INDEX];
}
KERNEL copy_bytes(ARGS)
{
    ((char *)out)[INDEX] = ((const char *)in)[INDEX];
}
KERNEL copy_stride2(ARGS)
{
    out[INDEX] = in[2 * INDEX];
}
KERNEL copy_offset(ARGS)
{
    out[INDEX + 1] = in[INDEX + 1];
}
KERNEL set_values(ARGS)
{
    out[INDEX] = 1;
}
KERNEL daxpy(ARGS)
{
    ((double *)out)[INDEX] += 2 * ((const double *)in)[INDEX];
}
KERNEL rgb_to_gray(ARGS)
{
    const unsigned char *pixel = (const unsigned char *)words + 3 * INDEX;
    ((unsigned char *)out)[INDEX] = 0.3f * pixel[0] + 0.6f * pixel[1] + 0.1f * pixel[2];
}
#define STRIDED(name)                            \
    KERNEL name(ARGS)                            \
    {                                            \
        for (int i = INDEX; i < n; i += THREADS) \
            out[i] += 2 * in[i];                 \
    }
STRIDED(loop_full);
STRIDED(loop_8_blocks);
STRIDED(loop_64_blocks);
STRIDED(loop_132_blocks);
STRIDED(loop_264_blocks);
STRIDED(loop_one_thread);

#define PLAIN(name)                  \
    KERNEL name(ARGS)                \
    {                                \
        out[INDEX] += 2 * in[INDEX]; \
    }
PLAIN(block_1);
PLAIN(block_8);
PLAIN(block_32);
PLAIN(block_48);
PLAIN(block_64);
KERNEL
chunk_per_thread(ARGS)
{
    for (int i = 0; i < n; i++)
        out[INDEX * n + i] += 2 * in[INDEX * n + i];
}
KERNEL particles_aos(ARGS)
{
    float *p = out + 8 * INDEX;
    p[0] += p[3] * 0.1f, p[1] += p[4] * 0.1f, p[2] += p[5] * 0.1f;
}
KERNEL particles_soa(ARGS)
{
    float *p = out + INDEX;
    float x = p[0] + p[3 * n] * 0.1f, y = p[n] + p[4 * n] * 0.1f, z = p[2 * n] + p[5 * n] * 0.1f;
    p[0] = x, p[n] = y, p[2 * n] = z;
}
KERNEL field_aos(ARGS)
{
    out[INDEX] = in[16 * INDEX] * 2;
}
KERNEL field_soa(ARGS)
{
    out[INDEX] = in[INDEX] * 2;
}
KERNEL gather_random(ARGS)
{
    out[INDEX] = in[words[INDEX] % WORDS];
}
KERNEL gather_near(ARGS)
{
    out[INDEX] = in[INDEX ^ words[INDEX] % 32];
}
KERNEL scatter_random(ARGS)
{
    out[words[INDEX] % WORDS] = in[INDEX];
}
KERNEL l2_resident(ARGS)
{
    float sum = 0;
    for (int pass = 0; pass < 64; pass++) {
        float4 v = __ldcg((const float4 *)in + (INDEX + pass * 8192 * 3) % (MEGA / 2));
        sum += v.x + v.y + v.z + v.w;
    }
    out[INDEX] = sum;
}
