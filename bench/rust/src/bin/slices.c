/* The twin of slices.rs. */
#include <string.h>

#include "../console.h"

#define STATION 0x11
#define REGISTERS 8
#define READ 0x03
#define WRITE_ONE 0x06
#define WRITE_MANY 0x10
#define UNSOUND 0xff

enum exception { NONE, FUNCTION, ADDRESS, VALUE };

static uint8_t bank[2 * REGISTERS];
static uint8_t line[33];
static uint8_t frame[16];

static uint8_t sum(const uint8_t *bytes, uint8_t length)
{
    uint8_t total = 0;
    while (length--)
        total += *bytes++;
    return total;
}

/* Fills `frame` from `line`, and gives its length without the checksum, or UNSOUND. */
static uint8_t decode(uint8_t line_length)
{
    if (line[0] != ':' || line_length % 2 == 0 || line_length == 1)
        return UNSOUND;
    uint8_t length = line_length / 2;
    const uint8_t *digit = line + 1;
    for (uint8_t i = 0; i < length; i++) {
        uint8_t high = hex_value(*digit++);
        uint8_t low = hex_value(*digit++);
        if (high == NOT_HEX || low == NOT_HEX)
            return UNSOUND;
        frame[i] = high << 4 | low;
    }
    return sum(frame, length) == 0 ? length - 1 : UNSOUND;
}

static void print_bytes(const uint8_t *bytes, uint8_t length)
{
    while (length--)
        print_hex(*bytes++);
}

/* A reply starts as its request does, so its head is made in `frame`. */
static void send(uint8_t head_length, const uint8_t *data, uint8_t data_length)
{
    putchar(':');
    print_bytes(frame, head_length);
    print_bytes(data, data_length);
    print_hex(-(sum(frame, head_length) + sum(data, data_length)));
    putchar('\n');
}

static enum exception check_range(uint16_t first, uint16_t count)
{
    if (count == 0)
        return VALUE;
    return first >= REGISTERS || count > REGISTERS - first ? ADDRESS : NONE;
}

static enum exception serve(uint8_t length)
{
    uint8_t function = frame[1];
    enum exception exception;
    if (function != READ && function != WRITE_ONE && function != WRITE_MANY)
        return FUNCTION;
    if (length < 6)
        return VALUE;
    uint16_t first = (uint16_t)frame[2] << 8 | frame[3];
    uint16_t count = (uint16_t)frame[4] << 8 | frame[5];
    if (function == READ && length == 6) {
        if ((exception = check_range(first, count)))
            return exception;
        frame[2] = 2 * count;
        send(3, bank + 2 * first, frame[2]);
    } else if (function == WRITE_ONE && length == 6) {
        if ((exception = check_range(first, 1)))
            return exception;
        memcpy(bank + 2 * first, frame + 4, 2);
        send(2, frame + 2, 4);
    } else if (function == WRITE_MANY && length > 6 && frame[6] == length - 7) {
        if ((exception = check_range(first, count)))
            return exception;
        if (frame[6] != 2 * count)
            return VALUE;
        memcpy(bank + 2 * first, frame + 7, frame[6]);
        send(2, frame + 2, 4);
    } else {
        return VALUE;
    }
    return NONE;
}

int main(void)
{
    uint8_t dropped = 0, line_length;
    while ((line_length = read_line(line, sizeof line)) != 0) {
        uint8_t length = line_length == TOO_LONG ? UNSOUND : decode(line_length);
        if (length == UNSOUND) {
            dropped++;
        } else if (length >= 2 && frame[0] == STATION) {
            enum exception exception = serve(length);
            if (exception != NONE) {
                frame[1] |= 0x80;
                frame[2] = exception;
                send(3, frame, 0);
            }
        }
    }
    return (uint16_t)dropped << 8 | sum(bank, sizeof bank);
}
