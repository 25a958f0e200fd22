#include <stddef.h>

char *strchr(const char *text, int wanted)
{
    for (; *text != (char)wanted; text++) {
        if (!*text)
            return NULL;
    }
    return (char *)text;
}

char *strrchr(const char *text, int wanted)
{
    const char *last = NULL;
    do {
        if (*text == (char)wanted)
            last = text;
    } while (*text++);
    return (char *)last;
}

/* The end of the run of characters that are all in `set`, or all outside it. */
static char *skip(const char *text, const char *set, _Bool inside)
{
    for (; *text; text++) {
        const char *member = set;
        while (*member && *member != *text)
            member++;
        if ((*member != 0) != inside)
            break;
    }
    return (char *)text;
}

size_t strspn(const char *text, const char *set)
{
    return skip(text, set, 1) - text;
}

size_t strcspn(const char *text, const char *set)
{
    return skip(text, set, 0) - text;
}

char *strpbrk(const char *text, const char *set)
{
    char *found = skip(text, set, 0);
    return *found ? found : NULL;
}

char *strstr(const char *text, const char *wanted)
{
    do {
        const char *ours = text, *theirs = wanted;
        for (; *theirs && *ours == *theirs; theirs++)
            ours++;
        if (!*theirs)
            return (char *)text;
    } while (*text++);
    return NULL;
}

/* Every call moves `rest` on, even one after the end, so the bounds see that a loop of calls ends. */
char *strtok(char *text, const char *separators)
{
    static char *rest;
    static _Bool has_rest;
    char *end;

    if (!text) {
        text = rest++;
        if (!has_rest)
            return NULL;
    }
    text = skip(text, separators, 1);
    end = skip(text, separators, 0);
    rest = end + 1;
    has_rest = *end;
    if (has_rest)
        *end = 0;
    return text == end ? NULL : text;
}
