/* The twin of driver.rs, with a driver of its own that gives the same waveform. */
#include <8052.h>
#include <lockstep/delay.h>

#include "../console.h"

#define CLK P1_0
#define DIO P1_1
#define HALF_CLOCK_US 5

#define WRITE_DATA 0x40
#define FIRST_ADDRESS 0xc0
#define DISPLAY_OFF 0x80
#define DISPLAY_ON 0x88

#define CENTS_PER_MINUTE 4
#define MOST_MINUTES (10 * 60)
#define COLON 0x80
#define DASH 0x40

static const uint8_t digits[10] = {0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f};
static uint8_t segments[4];

static void bus_start(void)
{
    DIO = 1;
    CLK = 1;
    delay_us(HALF_CLOCK_US);
    DIO = 0;
    delay_us(HALF_CLOCK_US);
}

static void bus_stop(void)
{
    DIO = 0;
    CLK = 1;
    delay_us(HALF_CLOCK_US);
    DIO = 1;
    delay_us(HALF_CLOCK_US);
}

static void bus_write(uint8_t byte)
{
    for (uint8_t i = 0; i < 8; i++) {
        CLK = 0;
        DIO = byte & 1;
        delay_us(HALF_CLOCK_US);
        CLK = 1;
        delay_us(HALF_CLOCK_US);
        byte >>= 1;
    }
    /* The ninth clock is for the acknowledgement, which is not read. */
    CLK = 0;
    DIO = 0;
    delay_us(HALF_CLOCK_US);
    CLK = 1;
    delay_us(HALF_CLOCK_US);
    CLK = 0;
    delay_us(HALF_CLOCK_US);
}

static void send_command(uint8_t command)
{
    bus_start();
    bus_write(command);
    bus_stop();
}

static void send_segments(void)
{
    send_command(WRITE_DATA);
    bus_start();
    bus_write(FIRST_ADDRESS);
    for (uint8_t i = 0; i < sizeof segments; i++)
        bus_write(segments[i]);
    bus_stop();
}

static void set_segments(uint16_t time)
{
    if (time == 0) {
        segments[0] = segments[1] = segments[2] = segments[3] = DASH;
        return;
    }
    uint8_t hours = time / 60, minutes = time % 60;
    segments[0] = hours < 10 ? 0 : digits[hours / 10];
    segments[1] = digits[hours % 10] | COLON;
    segments[2] = digits[minutes / 10];
    segments[3] = digits[minutes % 10];
}

static uint8_t brightness_for(uint16_t lux)
{
    if (lux < 10)
        return 0;
    if (lux < 200)
        return 2;
    return lux < 5000 ? 4 : 7;
}

int main(void)
{
    uint16_t time_left = 0, takings = 0;
    send_segments();
    send_command(DISPLAY_ON);
    for (;;) {
        uint8_t event = read();
        if (event == 'c') {
            uint16_t cents = read_number();
            takings += cents;
            time_left += cents / CENTS_PER_MINUTE;
            if (time_left > MOST_MINUTES)
                time_left = MOST_MINUTES;
        } else if (event == 't') {
            uint16_t minutes = read_number();
            time_left = minutes < time_left ? time_left - minutes : 0;
        } else if (event == 'l') {
            send_command(DISPLAY_ON | brightness_for(read_number()));
            continue;
        } else {
            break;
        }
        set_segments(time_left);
        send_segments();
        print("left ");
        print_number(time_left);
        putchar('\n');
    }
    send_command(DISPLAY_OFF);
    return takings;
}
