/* A handler fills a ring, and `main` obeys the frames in it that have the right checksum. */
#include <8051.h>
#include <stdint.h>

#define RING_BYTES 16
#define START 0xa5

static volatile uint8_t ring[RING_BYTES], head;
static uint8_t tail;

void on_serial(void) __interrupt(4)
{
    if (RI) {
        RI = 0;
        ring[head] = SBUF;
        head = (head + 1) % RING_BYTES;
    }
}

static uint8_t next(void)
{
    while (head == tail) {}
    uint8_t byte = ring[tail];
    tail = (tail + 1) % RING_BYTES;
    return byte;
}

static uint16_t add(uint16_t sum, uint8_t byte)
{
    return (sum << 5) + sum + byte;
}

void main(void)
{
    TMOD = 0x20;
    TH1 = 0xfd;
    SCON = 0x50;
    TR1 = ES = EA = 1;
    for (;;) {
        if (next() != START)
            continue;
        uint8_t command = next();
        uint8_t value = next();
        uint16_t stated = next() << 8;
        stated |= next();
        if (stated != add(add(5381, command), value))
            continue;
        if (command == 'S')
            P1 |= value;
        else if (command == 'C')
            P1 &= ~value;
    }
}
