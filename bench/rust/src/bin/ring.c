/* The twin of ring.rs. */
#include <8052.h>

#include "../console.h"

#define ROW 8
#define RING_SIZE 32
#define CYCLES_PER_TICK 64
#define TIMER0_RELOADS 0x02

static volatile uint8_t ring[RING_SIZE], ring_first, ring_length;
static volatile bool sending;
static volatile uint16_t sent;

void on_tick(void) __interrupt(TF0_VECTOR)
{
    if (ring_length) {
        putchar(ring[ring_first]);
        ring_first = (ring_first + 1) % RING_SIZE;
        ring_length--;
        sent++;
    } else {
        TR0 = 0;
        sending = false;
    }
}

static bool push(uint8_t byte) __critical
{
    if (ring_length == RING_SIZE)
        return false;
    ring[(uint8_t)(ring_first + ring_length) % RING_SIZE] = byte;
    ring_length++;
    return true;
}

/* Has the handler send all that is in the ring. */
static void start_sending(void)
{
    if (!sending) {
        sending = true;
        TR0 = 1;
    }
}

static void queue(uint8_t byte)
{
    while (!push(byte))
        start_sending();
}

static void queue_hex(uint8_t byte)
{
    queue(hex_digit(byte >> 4));
    queue(hex_digit(byte));
}

static void dump(uint16_t offset, const uint8_t *row, uint8_t length)
{
    queue_hex(offset >> 8);
    queue_hex(offset);
    queue(':');
    for (uint8_t i = 0; i < length; i++) {
        queue(' ');
        queue_hex(row[i]);
    }
    queue(' ');
    for (uint8_t i = 0; i < length; i++)
        queue(row[i] > ' ' && row[i] <= '~' ? row[i] : '.');
    queue('\n');
    start_sending();
}

int main(void)
{
    uint8_t row[ROW], length = 0, byte;
    uint16_t offset = 0;
    TMOD = TIMER0_RELOADS;
    TH0 = -CYCLES_PER_TICK;
    TL0 = -CYCLES_PER_TICK;
    ET0 = 1;
    EA = 1;
    while ((byte = read()) != '~') {
        row[length++] = byte;
        if (length == ROW) {
            dump(offset, row, ROW);
            offset += ROW;
            length = 0;
        }
    }
    dump(offset, row, length);
    while (sending) {}
    EA = 0;
    return sent;
}
