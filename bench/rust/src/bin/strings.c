/* The twin of strings.rs. */
#include <string.h>

#include "../console.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define LINE_LENGTH 24

enum action { HELP, LIST, GET, SET, QUIT };

static const struct {
    const char *name, *help;
} commands[] = {
    [HELP] = {"help", "shows this text"},
    [LIST] = {"list", "shows every setting"},
    [GET] = {"get", "NAME shows a setting"},
    [SET] = {"set", "NAME CHOICE changes it"},
    [QUIT] = {"quit", "ends the service"},
};

static const char *const modes[] = {"off", "summer", "winter", "holiday"};
static const char *const speeds[] = {"slow", "medium", "fast"};
static const char *const waters[] = {"eco", "comfort"};
static const char *const days[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"};

static const struct {
    const char *name;
    const char *const *choices;
    uint8_t choice_count;
} settings[] = {
    {"mode", modes, COUNT(modes)},
    {"pump", speeds, COUNT(speeds)},
    {"water", waters, COUNT(waters)},
    {"day", days, COUNT(days)},
};

static uint8_t chosen[COUNT(settings)];
static char line[LINE_LENGTH + 1];
static uint8_t cursor;
static bool has_quit;

/* Ends the next word of `line` with a zero, and gives it. It is empty if there is none. */
static const char *next_word(void)
{
    while (line[cursor] == ' ')
        cursor++;
    const char *word = &line[cursor];
    while (line[cursor] && line[cursor] != ' ')
        cursor++;
    if (line[cursor])
        line[cursor++] = 0;
    return word;
}

/* This and `execute` give a message if they fail, and otherwise null. */
static const char *find_setting(uint8_t *index)
{
    const char *word = next_word();
    if (!*word)
        return "which setting?";
    for (uint8_t i = 0; i < COUNT(settings); i++) {
        if (strcmp(settings[i].name, word) == 0) {
            *index = i;
            return NULL;
        }
    }
    return "no such setting";
}

static void print_row(const char *name, const char *text)
{
    print(name);
    for (uint8_t column = strlen(name); column < 7; column++)
        putchar(' ');
    print(text);
    putchar('\n');
}

static void show(uint8_t index)
{
    print_row(settings[index].name, settings[index].choices[chosen[index]]);
}

static const char *execute(void)
{
    const char *error, *word = next_word();
    uint8_t action = 0, index;
    if (!*word)
        return "try help";
    while (action < COUNT(commands) && strcmp(commands[action].name, word) != 0)
        action++;
    switch (action) {
    case HELP:
        for (uint8_t i = 0; i < COUNT(commands); i++)
            print_row(commands[i].name, commands[i].help);
        return NULL;
    case LIST:
        for (uint8_t i = 0; i < COUNT(settings); i++)
            show(i);
        return NULL;
    case GET:
        if ((error = find_setting(&index)))
            return error;
        show(index);
        return NULL;
    case SET:
        if ((error = find_setting(&index)))
            return error;
        word = next_word();
        if (!*word)
            return "to what?";
        for (uint8_t i = 0; i < settings[index].choice_count; i++) {
            if (strcmp(settings[index].choices[i], word) == 0) {
                chosen[index] = i;
                print("ok\n");
                return NULL;
            }
        }
        return "no such choice";
    case QUIT:
        has_quit = true;
        return NULL;
    default:
        return "no such command";
    }
}

int main(void)
{
    uint16_t errors = 0, packed = 0;
    while (!has_quit) {
        const char *error = "too long";
        print("> ");
        uint8_t length = read_line((uint8_t *)line, LINE_LENGTH);
        if (length != TOO_LONG) {
            line[length] = 0;
            cursor = 0;
            error = execute();
        }
        if (error) {
            errors++;
            print_row("error", error);
        }
    }
    print_number(errors);
    print(" errors\n");
    for (uint8_t i = 0; i < COUNT(settings); i++)
        packed = packed << 4 | chosen[i];
    return packed;
}
