/* The twin of iterators.rs. */
#include <8052.h>

#include "../console.h"

#define BATCH 16
#define FULL_SCALE 1023
#define ALARM 800
#define TAP_COUNT 5
#define TAPS_SUM 16
#define WINDOWS (BATCH - TAP_COUNT + 1)

static const uint8_t taps[TAP_COUNT] = {1, 4, 6, 4, 1};
static uint16_t samples[BATCH];

static uint16_t smoothed(uint8_t start)
{
    uint16_t sum = 0;
    for (uint8_t i = 0; i < TAP_COUNT; i++)
        sum += samples[start + i] * taps[i];
    return sum / TAPS_SUM;
}

static uint8_t rising_crossings(uint16_t level)
{
    uint8_t count = 0;
    for (uint8_t i = 1; i < BATCH; i++)
        if (samples[i - 1] < level && samples[i] >= level)
            count++;
    return count;
}

static uint8_t alarm_lamps(void)
{
    uint8_t lamps = 0;
    for (uint8_t i = 0; i < BATCH; i += 2)
        lamps = lamps << 1 | (samples[i] > ALARM || samples[i + 1] > ALARM);
    return lamps;
}

static void print_field(const char *name, uint16_t value)
{
    print(name);
    print_number(value);
}

static uint16_t summarise(void)
{
    uint16_t sum = 0, swing = 0, low = FULL_SCALE, peak = 0;
    uint8_t peak_index = 0;
    for (uint8_t i = 0; i < BATCH; i++) {
        uint16_t sample = samples[i];
        sum += sample;
        if (sample < low)
            low = sample;
        if (sample >= peak) {
            peak = sample;
            peak_index = i;
        }
    }
    uint16_t mean = sum / BATCH;
    for (uint8_t i = 0; i < BATCH; i++)
        swing += samples[i] > mean ? samples[i] - mean : mean - samples[i];
    print_field("mean ", mean);
    print_field(" swing ", swing / BATCH);
    print_field(" low ", low);
    print_field(" peak ", peak);
    print_field(" at ", peak_index);
    print_field(" waves ", rising_crossings(mean));
    for (uint8_t i = 0; i < WINDOWS; i++) {
        if (smoothed(i) > ALARM) {
            print_field(" alarm ", i);
            break;
        }
    }
    putchar('\n');
    return mean;
}

static void plot(void)
{
    for (uint8_t i = 0; i < WINDOWS; i += 4) {
        for (uint8_t bar = smoothed(i) / 64; bar; bar--)
            putchar('#');
        putchar('\n');
    }
}

int main(void)
{
    uint16_t highest_mean = 0;
    for (uint16_t batches = read_number(); batches; batches--) {
        for (uint8_t i = 0; i < BATCH; i++) {
            uint16_t sample = read_number();
            samples[i] = sample < FULL_SCALE ? sample : FULL_SCALE;
        }
        P1 = ~alarm_lamps();
        uint16_t mean = summarise();
        if (mean > highest_mean)
            highest_mean = mean;
        plot();
    }
    return highest_mean;
}
