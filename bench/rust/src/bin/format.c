/* The twin of format.rs. */
#include "../console.h"

#define CHANNELS 3

struct reading {
    uint8_t channel;
    uint16_t watts, seconds;
    int16_t celsius;
    uint16_t status;
};

struct total {
    uint8_t readings;
    uint16_t peak_watts;
    uint32_t joules;
};

static struct total totals[CHANNELS];

/* Reads the fields after a channel's digit. */
static void read_reading(struct reading *reading, uint8_t channel)
{
    read();
    reading->channel = channel;
    reading->watts = read_number();
    reading->seconds = read_number();
    reading->celsius = read_number() - 40;
    reading->status = read_number();
}

static void add(struct total *total, const struct reading *reading)
{
    total->readings++;
    if (reading->watts > total->peak_watts)
        total->peak_watts = reading->watts;
    total->joules += (uint32_t)reading->watts * reading->seconds;
}

static void print_row(const struct reading *reading)
{
    printf("%u %5u W %5u s [%04x] %d C\n", reading->channel, reading->watts, reading->seconds, reading->status,
           reading->celsius);
}

static void print_total(uint8_t channel, const struct total *total)
{
    printf("channel %u: %u readings", channel, total->readings);
    printf(", peak %u W, %lu J\n", total->peak_watts, total->joules);
}

int main(void)
{
    uint16_t faults = 0;
    uint8_t channel;
    while ((channel = read() - '0') < CHANNELS) {
        struct reading reading;
        read_reading(&reading, channel);
        add(&totals[channel], &reading);
        faults |= reading.status;
        print_row(&reading);
    }
    for (channel = 0; channel < CHANNELS; channel++)
        print_total(channel, &totals[channel]);
    return faults;
}
