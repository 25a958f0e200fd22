/* The twin of enums.rs. */
#include <8052.h>

#include "../console.h"

#define WIDTH 2970
#define HEIGHT 2100
#define QUEUE_LENGTH 6

struct point {
    uint16_t x, y;
};

struct command {
    enum { HOME, GOTO, MOVE, PEN, SPEED } kind;
    union {
        struct point target;
        struct {
            int8_t dx, dy;
        } step;
        bool down;
        uint8_t speed;
    };
};

enum error { OK, LETTER, DIGIT, OFF_PAPER, QUEUE_FULL };

/* What the last error was about. */
static uint8_t bad_byte;
static struct point bad_point;

static struct point position;
static bool pen_down;
static uint16_t ink;

static bool read_byte(uint8_t *byte)
{
    uint8_t high = hex_value(bad_byte = read());
    if (high == NOT_HEX)
        return false;
    uint8_t low = hex_value(bad_byte = read());
    if (low == NOT_HEX)
        return false;
    *byte = high << 4 | low;
    return true;
}

static bool read_word(uint16_t *word)
{
    uint8_t high, low;
    if (!read_byte(&high) || !read_byte(&low))
        return false;
    *word = (uint16_t)high << 8 | low;
    return true;
}

static enum error read_command(uint8_t letter, struct command *command)
{
    switch (letter) {
    case 'h':
        command->kind = HOME;
        return OK;
    case 'g':
        command->kind = GOTO;
        return read_word(&command->target.x) && read_word(&command->target.y) ? OK : DIGIT;
    case 'm':
        command->kind = MOVE;
        return read_byte((uint8_t *)&command->step.dx) && read_byte((uint8_t *)&command->step.dy) ? OK : DIGIT;
    case 'd':
    case 'u':
        command->kind = PEN;
        command->down = letter == 'd';
        return OK;
    case 's':
        command->kind = SPEED;
        return read_byte(&command->speed) ? OK : DIGIT;
    default:
        bad_byte = letter;
        return LETTER;
    }
}

static uint16_t distance(uint16_t a, uint16_t b)
{
    return a > b ? a - b : b - a;
}

static enum error travel(uint16_t x, uint16_t y)
{
    if (x > WIDTH || y > HEIGHT) {
        bad_point.x = x;
        bad_point.y = y;
        return OFF_PAPER;
    }
    if (pen_down) {
        uint16_t across = distance(position.x, x), up = distance(position.y, y);
        ink += across > up ? across : up;
    }
    position.x = x;
    position.y = y;
    return OK;
}

static enum error execute(const struct command *command)
{
    switch (command->kind) {
    case HOME:
        return travel(0, 0);
    case GOTO:
        return travel(command->target.x, command->target.y);
    case MOVE:
        return travel(position.x + command->step.dx, position.y + command->step.dy);
    case PEN:
        pen_down = command->down;
        P1_0 = !pen_down;
        break;
    case SPEED:
        P2 = command->speed;
        break;
    }
    return OK;
}

static void print_point(const char *label, const struct point *point)
{
    print(label);
    print_number(point->x);
    putchar(',');
    print_number(point->y);
}

static void report(enum error error)
{
    switch (error) {
    case LETTER:
        print("no command ");
        putchar(bad_byte);
        break;
    case DIGIT:
        print("no digit ");
        putchar(bad_byte);
        break;
    case OFF_PAPER:
        print_point("off the paper at ", &bad_point);
        break;
    default:
        print("queue full");
    }
    putchar('\n');
}

int main(void)
{
    static struct command queue[QUEUE_LENGTH];
    uint8_t queued = 0, letter;
    while ((letter = read()) != 'q') {
        enum error error = OK;
        if (letter == '\n') {
            for (uint8_t i = 0; i < queued && error == OK; i++)
                error = execute(&queue[i]);
            if (error == OK) {
                print_point("at ", &position);
                putchar('\n');
            }
            queued = 0;
        } else if (letter != ' ') {
            struct command command;
            error = read_command(letter, &command);
            if (error == OK && queued == QUEUE_LENGTH)
                error = QUEUE_FULL;
            if (error == OK)
                queue[queued++] = command;
        }
        if (error != OK)
            report(error);
    }
    return ink;
}
