/* WebAssembly's longer operations. A float is passed as its bits. */

#include <internal/binary32.h>
#include <lockstep/delay.h>
#include <math.h>
#include <stdlib.h>

/* From here on every float is whole. */
#define WHOLE 0x4b000000

void __wait_us(uint16_t count) { wait_us(count); }
void __wait_ms(uint16_t count) { wait_ms(count); }

uint8_t __i32_clz(uint32_t bits)
{
    uint8_t count = 0, byte;
    if (!bits)
        return 32;
    _Pragma("loopbound min 0 max 3")
    for (; !BYTE(bits, 3); bits <<= 8)
        count += 8;
    _Pragma("loopbound min 0 max 7")
    for (byte = BYTE(bits, 3); !(byte & 0x80); byte <<= 1)
        count++;
    return count;
}

uint8_t __i32_ctz(uint32_t bits)
{
    uint8_t count = 0, byte;
    if (!bits)
        return 32;
    _Pragma("loopbound min 0 max 3")
    for (; !BYTE(bits, 0); bits >>= 8)
        count += 8;
    _Pragma("loopbound min 0 max 7")
    for (byte = BYTE(bits, 0); !(byte & 1); byte >>= 1)
        count++;
    return count;
}

uint8_t __i32_popcnt(uint32_t bits)
{
    uint8_t count = 0, byte;
    for (; bits; bits >>= 8) {
        for (byte = BYTE(bits, 0); byte; byte &= byte - 1)
            count++;
    }
    return count;
}

uint8_t __i64_clz(uint64_t bits) { return bits >> 32 ? __i32_clz(bits >> 32) : 32 + __i32_clz(bits); }
uint8_t __i64_ctz(uint64_t bits) { return (uint32_t)bits ? __i32_ctz(bits) : 32 + __i32_ctz(bits >> 32); }
uint8_t __i64_popcnt(uint64_t bits) { return __i32_popcnt(bits) + __i32_popcnt(bits >> 32); }

uint32_t __float_add(uint32_t left, uint32_t right);
uint8_t __float_less(uint32_t left, uint32_t right);
uint32_t __float_to_long(uint32_t value);
uint64_t __float_to_long_long(uint32_t value);

union number {
    float value;
    uint32_t bits;
};

/* The library gives a signalling NaN back as it is, but here it must become quiet. */
#define FROM_LIBRARY(name, function)          \
    uint32_t name(uint32_t bits)              \
    {                                         \
        union number number;                  \
        number.bits = bits;                   \
        if (IS_NAN(bits))                     \
            return NOT_A_NUMBER;              \
        number.value = function(number.value); \
        return number.bits;                   \
    }

FROM_LIBRARY(__f32_ceil, ceilf)
FROM_LIBRARY(__f32_floor, floorf)
FROM_LIBRARY(__f32_trunc, truncf)
FROM_LIBRARY(__f32_sqrt, sqrtf)

/* The sum has no room for a fraction, so the addition rounds it off, with ties to even. */
uint32_t __f32_nearest(uint32_t bits)
{
    if (MAGNITUDE(bits) >= WHOLE)
        return IS_NAN(bits) ? NOT_A_NUMBER : bits;
    return __float_add(__float_add(MAGNITUDE(bits), WHOLE), SIGN | WHOLE) | (bits & SIGN);
}

/* Of two zeros, the negative one is the less. */
uint32_t __f32_min(uint32_t left, uint32_t right)
{
    if (IS_NAN(left) || IS_NAN(right))
        return NOT_A_NUMBER;
    return __float_less(left, right) || (left == SIGN && !right) ? left : right;
}

uint32_t __f32_max(uint32_t left, uint32_t right)
{
    if (IS_NAN(left) || IS_NAN(right))
        return NOT_A_NUMBER;
    return __float_less(left, right) || (left == SIGN && !right) ? right : left;
}

/* The bits of 2 to this power. */
#define POWER(exponent) ((uint32_t)(BIAS + (exponent)) << 23)

/* `above` is the least float that is too large, and `below` the magnitude of the first that is too small. */
#define TRUNCATIONS(fits, saturating, type, convert, below, above, least, most) \
    uint8_t fits(uint32_t bits)                                                 \
    {                                                                           \
        return MAGNITUDE(bits) < (SIGN_BYTE(bits) ? (below) : (above));         \
    }                                                                           \
    type saturating(uint32_t bits)                                              \
    {                                                                           \
        if (fits(bits))                                                         \
            return convert(bits);                                               \
        if (IS_NAN(bits))                                                       \
            return 0;                                                           \
        return SIGN_BYTE(bits) ? (least) : (most);                              \
    }

TRUNCATIONS(__i32_fits_s, __i32_trunc_s, uint32_t, __float_to_long, POWER(31) + 1, POWER(31), INT32_MIN, INT32_MAX)
TRUNCATIONS(__i32_fits_u, __i32_trunc_u, uint32_t, __float_to_long, POWER(0), POWER(32), 0, UINT32_MAX)
TRUNCATIONS(__i64_fits_s, __i64_trunc_s, uint64_t, __float_to_long_long, POWER(63) + 1, POWER(63), INT64_MIN, INT64_MAX)
TRUNCATIONS(__i64_fits_u, __i64_trunc_u, uint64_t, __float_to_long_long, POWER(0), POWER(64), 0, UINT64_MAX)
