/* Text to a float. It works on 60 bits, so only a number that is all but halfway between two floats
   can be rounded to the wrong one. */

#include <ctype.h>
#include <internal/number.h>
#include <math.h>

/* Beyond these powers, any digits give zero or infinity. */
#define ANY_TENS 80
#define ANY_TWOS 300
/* A greater exponent would need more digits than memory holds to come back into range. */
#define MAX_EXPONENT 1000000

/* digits * 10^tens * 2^twos */
struct reading {
    uint64_t digits;
    long tens, twos;
    _Bool is_inexact;
};

static _Bool has_room(uint64_t digits) { return BYTE(digits, 7) < 0x10; }

static _Bool starts_with(const char *text, const char *word)
{
    while (*word && tolower(*text++) == *word)
        word++;
    return !*word;
}

static int clamped(long power, int most) { return power > most ? most : power < -most ? -most : power; }

/* `letter` is the one that starts an exponent. */
static long read_exponent(const char *text, char letter)
{
    long exponent = 0;
    char sign;

    if (tolower(*text++) != letter)
        return 0;
    sign = *text;
    if (sign == '-' || sign == '+')
        text++;
    for (; isdigit(*text) && exponent < MAX_EXPONENT; text++)
        exponent = exponent * 10 + (*text - '0');
    return sign == '-' ? -exponent : exponent;
}

static struct reading read_number(const char *text, uint8_t base)
{
    struct reading number = {0};
    long places = 0;
    _Bool is_fraction = 0;

    for (;; text++) {
        uint8_t digit = isdigit(*text) ? *text - '0' : tolower(*text) - 'a' + 10;
        if (*text == '.' && !is_fraction) {
            is_fraction = 1;
        } else if (!isxdigit(*text) || digit >= base) {
            break;
        } else if (has_room(number.digits)) {
            number.digits = number.digits * base + digit;
            places -= is_fraction;
        } else {
            number.is_inexact |= digit != 0;
            places += !is_fraction;
        }
    }
    if (base == 16)
        number.twos = 4 * places + read_exponent(text, 'p');
    else
        number.tens = places + read_exponent(text, 'e');
    return number;
}

static float nearest(struct reading number)
{
    uint64_t digits = number.digits;
    int tens = clamped(number.tens, ANY_TENS), exponent = clamped(number.twos, ANY_TWOS) + BIAS + 31;

    if (!digits)
        return 0;
    for (; tens > 0; tens--) {
#pragma loopbound max 4
        for (; !has_room(digits); digits >>= 1, exponent++)
            number.is_inexact |= digits & 1;
        digits *= 10;
    }
    for (; tens < 0; tens++) {
#pragma loopbound max 60
        for (; has_room(digits); digits <<= 1)
            exponent--;
        number.is_inexact |= digits % 10 != 0;
        digits /= 10;
    }
#pragma loopbound max 32
    for (; digits >> 32; digits >>= 1, exponent++)
        number.is_inexact |= digits & 1;
    return value_of(__float_pack((uint32_t)digits | number.is_inexact, exponent, 0));
}

double atof(const char *text)
{
    float magnitude;
    char sign;

    while (isspace(*text))
        text++;
    sign = *text;
    if (sign == '-' || sign == '+')
        text++;
    if (starts_with(text, "inf"))
        magnitude = INFINITY;
    else if (starts_with(text, "nan"))
        magnitude = NAN;
    else
        magnitude = nearest(starts_with(text, "0x") ? read_number(text + 2, 16) : read_number(text, 10));
    return sign == '-' ? -magnitude : magnitude;
}
