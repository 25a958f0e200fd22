/* A pump's controller. A timer steps the motor, and a sensor's pulses measure the flow. */
#include <8052.h>
#include <stdint.h>

static const uint8_t coils[4] = {0x03, 0x06, 0x0c, 0x09};
static uint16_t pulses;
static uint8_t step, speed;

_Pragma("deadline max 80 us")
void on_step(void) __interrupt(1)
{
    P1 = coils[(step += speed) >> 6];
}

void on_pulse(void) __interrupt(0)
{
    pulses++;
}

uint8_t regulate(uint16_t wanted)
{
    uint16_t flow;
    __critical {
        flow = pulses;
        pulses = 0;
    }
    return flow < wanted ? (wanted - flow) / 5 : 0;
}

void main(void)
{
    TMOD = 0x02;
    TH0 = 256 - 200;
    IT0 = TR0 = PT0 = 1;
    IE = 0x83;
    for (;;) {
        while (!P3_7) {}
        speed = regulate(P2);
    }
}
